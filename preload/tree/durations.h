/* Adds a finished call to its node's figures and histogram. */
#ifndef CYGPROF_TREE_DURATIONS_H
#define CYGPROF_TREE_DURATIONS_H

#include "preload/tree/tree.h"

/* Durations below this have their slot in a table, which is quicker than working it out. */
enum { DURATIONS_LISTED_TICKS = 1 << 14 };

/* The offset of each duration's count from a histogram's slot zero. */
extern INTERNAL uint16_t durations_offsets[DURATIONS_LISTED_TICKS];

void durations_start(void);

static inline void durations_add_to_pair(uint64_t words[2], unsigned __int128 amount)
{
    words[1] += (uint64_t)(amount >> 64) + __builtin_add_overflow(words[0], (uint64_t)amount, &words[0]);
}

/* The usual case. Returns false, having done nothing, if it takes durations_add.
 *
 * Each call raises the count of the call before. The address of its own comes from the clock, and later loads
 * wait for a store whose address is unknown: that wait would cost as much as all the rest of the hooks. In a
 * large tree the count is in no cache, either, so it is fetched meanwhile. */
static inline bool durations_add_quickly(struct dump_thread *thread, struct dump_node *node, uint64_t ticks)
{
    if (UNLIKELY(ticks >= node->usual_end || (uint32_t)ticks < node->usual_least))
        return false;
    dump_address count = node->slot_zero + durations_offsets[ticks];
    __builtin_prefetch((const void *)count);
    int16_t *earlier = (int16_t *)thread->pending;
    if (UNLIKELY(*earlier < 0))
        return false;
    node->sum_ticks += ticks;
    node->usual_squares += ticks * ticks;
    ++*(uint16_t *)earlier;
    thread->pending_node = (dump_address)node;
    IN_ORDER();
    thread->pending = count;
    IN_ORDER();
    return true;
}

void durations_add(struct tree *tree, struct dump_node *node, uint64_t ticks);

/* The slots of the node's histogram, which are whole octaves; and the counts in one of those. */
struct span durations_slots(const struct tree *tree, const struct dump_node *node);
void durations_in_octave(const struct tree *tree, const struct dump_node *node, unsigned first_slot,
                         uint64_t counts[SLOTS_PER_OCTAVE]);

/* Counts a call that is over, but has no duration. */
void durations_add_untimed(struct tree *tree, struct dump_node *node);
/* Zeroes all the tree's figures. The nodes stay. */
void durations_clear(struct tree *tree);

#endif
