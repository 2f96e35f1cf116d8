#include "preload/tree/annexes.h"

#include "format/frames.h"
#include "format/perf.h"

static const struct {
    uint16_t bytes;
    uint16_t figures_offset;
} kinds[] = {
    [DUMP_ANNEX_WIDE_BLOCK] = {sizeof(struct dump_wide_block), offsetof(struct dump_wide_block, counts)},
    [DUMP_ANNEX_UNTIMED] = {sizeof(struct dump_untimed), sizeof(struct dump_annex)},
    [DUMP_ANNEX_OFF_CPU] = {sizeof(struct dump_off_cpu), sizeof(struct dump_annex)},
    [DUMP_ANNEX_EVENTS] = {sizeof(struct dump_event_counts), sizeof(struct dump_annex)},
    [DUMP_ANNEX_FRAMES] = {sizeof(struct dump_frames), sizeof(struct dump_annex)},
    [DUMP_ANNEX_GPU_COUNTS] = {sizeof(struct dump_gpu_counts), sizeof(struct dump_annex)},
};

static void *find(struct tree *tree, struct dump_node *node, enum dump_annex_kind kind, unsigned first_slot)
{
    bool is_block = kind == DUMP_ANNEX_WIDE_BLOCK;
    struct dump_annex *annex = NULL;
    for (dump_ref ref = node->annexes; ref; ref = annex->older) {
        annex = (struct dump_annex *)(tree->base + ref);
        if (annex->kind == kind && (!is_block || ((struct dump_wide_block *)annex)->first_slot == first_slot))
            return annex;
    }
    dump_ref ref = tree_ref(tree, node) ? tree_add_record(tree, kinds[kind].bytes) : 0;
    if (!ref)
        return NULL;
    annex = (struct dump_annex *)(tree->base + ref);
    *annex = (struct dump_annex){.older = node->annexes, .kind = kind};
    if (is_block)
        ((struct dump_wide_block *)annex)->first_slot = first_slot;
    IN_ORDER();
    node->annexes = ref;
    return annex;
}

void *annexes_get(struct tree *tree, struct dump_node *node, enum dump_annex_kind kind)
{
    return find(tree, node, kind, 0);
}

struct dump_wide_block *annexes_wide_block(struct tree *tree, struct dump_node *node, unsigned first_slot)
{
    return find(tree, node, DUMP_ANNEX_WIDE_BLOCK, first_slot);
}

void annexes_clear(const struct tree *tree, const struct dump_node *node)
{
    struct dump_annex *annex = NULL;
    for (dump_ref ref = node->annexes; ref; ref = annex->older) {
        annex = (struct dump_annex *)(tree->base + ref);
        size_t offset = kinds[annex->kind].figures_offset;
        __builtin_memset((char *)annex + offset, 0, kinds[annex->kind].bytes - offset);
    }
}
