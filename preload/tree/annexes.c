#include "preload/tree/annexes.h"

/* Of each kind that this process has made. */
static uint32_t sizes[DUMP_ANNEX_KINDS];

static void *find(struct tree *tree, struct dump_node *node, enum dump_annex_kind kind, size_t bytes,
                  unsigned first_slot)
{
    bool is_block = kind == DUMP_ANNEX_WIDE_BLOCK;
    struct dump_annex *annex = NULL;
    for (dump_ref ref = node->annexes; ref; ref = annex->older) {
        annex = (struct dump_annex *)(tree->base + ref);
        if (annex->kind == kind && (!is_block || ((struct dump_wide_block *)annex)->first_slot == first_slot))
            return annex;
    }
    dump_ref ref = tree_ref(tree, node) ? tree_add_record(tree, bytes) : 0;
    if (!ref)
        return NULL;
    ASSERT(!sizes[kind] || sizes[kind] == bytes);
    sizes[kind] = (uint32_t)bytes;
    annex = (struct dump_annex *)(tree->base + ref);
    *annex = (struct dump_annex){.older = node->annexes, .kind = kind};
    if (is_block)
        ((struct dump_wide_block *)annex)->first_slot = first_slot;
    IN_ORDER();
    node->annexes = ref;
    return annex;
}

void *annexes_get(struct tree *tree, struct dump_node *node, enum dump_annex_kind kind, size_t bytes)
{
    return find(tree, node, kind, bytes, 0);
}

struct dump_wide_block *annexes_wide_block(struct tree *tree, struct dump_node *node, unsigned first_slot)
{
    return find(tree, node, DUMP_ANNEX_WIDE_BLOCK, sizeof(struct dump_wide_block), first_slot);
}

void annexes_clear(const struct tree *tree, const struct dump_node *node)
{
    struct dump_annex *annex = NULL;
    for (dump_ref ref = node->annexes; ref; ref = annex->older) {
        annex = (struct dump_annex *)(tree->base + ref);
        size_t offset =
            annex->kind == DUMP_ANNEX_WIDE_BLOCK ? offsetof(struct dump_wide_block, counts) : sizeof *annex;
        __builtin_memset((char *)annex + offset, 0, excess(sizes[annex->kind % DUMP_ANNEX_KINDS], offset));
    }
}
