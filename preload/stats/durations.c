#include "preload/stats/durations.h"

/* Returns NULL if there is no room. */
static uint64_t *wide_count(struct tree *tree, struct dump_node *node, unsigned slot)
{
    unsigned first_slot = slot - slot % SLOTS_PER_OCTAVE;
    struct dump_wide_block *block = NULL;
    for (dump_ref ref = node->annexes; ref; ref = block->annex.older) {
        block = (struct dump_wide_block *)(tree->base + ref);
        if (block->annex.kind == DUMP_ANNEX_WIDE_BLOCK && block->first_slot == first_slot)
            return &block->counts[slot - first_slot];
    }
    dump_ref ref = tree_add_record(tree, sizeof *block);
    if (!ref)
        return NULL;
    block = (struct dump_wide_block *)(tree->base + ref);
    block->annex = (struct dump_annex){.older = node->annexes, .kind = DUMP_ANNEX_WIDE_BLOCK};
    block->first_slot = first_slot;
    IN_ORDER();
    node->annexes = ref;
    return &block->counts[slot - first_slot];
}

static uint16_t *near_count(struct tree *tree, struct dump_node *node, unsigned slot)
{
    dump_ref *block = &node->near[slot / DUMP_BLOCK_SLOTS];
    if (!*block)
        *block = tree_add_record(tree, sizeof(struct dump_block));
    return *block ? &((struct dump_block *)(tree->base + *block))->counts[slot % DUMP_BLOCK_SLOTS] : NULL;
}

/* Space is found first, so that a kill can fall between only a few stores. */
void durations_add(struct tree *tree, struct dump_node *node, uint64_t ticks)
{
    if (node == &tree->dropped)
        return;
    unsigned slot = slot_of(ticks);
    uint16_t *near = slot < DUMP_NEAR_SLOTS ? near_count(tree, node, slot) : NULL;
    bool fits_near = near && *near < UINT16_MAX;
    uint64_t *wide = fits_near ? NULL : wide_count(tree, node, slot);
    durations_add_figures(node, ticks, (unsigned __int128)ticks * ticks);
    if (fits_near) {
        ++*near;
    } else if (wide) {
        *wide += 1 + (near ? *near : 0);
        if (near)
            *near = 0;
    } else if (node->unbucketed < UINT32_MAX) {
        node->unbucketed++;
    }
}
