/* Adds a finished call to its node's figures and histogram. */
#ifndef CYGPROF_STATS_DURATIONS_H
#define CYGPROF_STATS_DURATIONS_H

#include "preload/stats/tree.h"

/* Durations below this have their slot in a near block, and their square in one word. */
#define DURATIONS_NEAR_TICKS (UINT64_C(1) << (DUMP_NEAR_SLOTS / SLOTS_PER_OCTAVE + SLOT_BITS - 1))

static inline void durations_add_to_pair(uint64_t words[2], unsigned __int128 amount)
{
    words[1] += (uint64_t)(amount >> 64) + __builtin_add_overflow(words[0], (uint64_t)amount, &words[0]);
}

static inline void durations_add_figures(struct dump_node *node, uint64_t ticks, unsigned __int128 square)
{
    node->sum_ticks += ticks;
    durations_add_to_pair(node->squares, square);
    if (UNLIKELY(ticks < node->min_ticks))
        node->min_ticks = ticks;
    if (UNLIKELY(ticks > node->max_ticks))
        node->max_ticks = ticks;
}

/* The usual case. Returns false, having done nothing, if it takes durations_add. */
static inline bool durations_add_quickly(char *base, struct dump_node *node, uint64_t ticks)
{
    if (UNLIKELY(ticks >= DURATIONS_NEAR_TICKS))
        return false;
    unsigned slot = slot_of(ticks);
    dump_ref block = node->near[slot / DUMP_BLOCK_SLOTS];
    if (UNLIKELY(!block))
        return false;
    uint16_t *count = &((struct dump_block *)(base + block))->counts[slot % DUMP_BLOCK_SLOTS];
    uint16_t raised = *count + 1;
    if (UNLIKELY(!raised))
        return false;
    durations_add_figures(node, ticks, ticks * ticks);
    *count = raised;
    return true;
}

void durations_add(struct tree *tree, struct dump_node *node, uint64_t ticks);

#endif
