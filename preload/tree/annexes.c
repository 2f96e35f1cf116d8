#include "preload/tree/annexes.h"

#include "preload/config/settings.h"

enum { MOST_RATIONED_BYTES = 16 << 20, SIZE_DIVISOR = 16 };

/* Of each kind that this process has made. */
static struct {
    uint32_t bytes, head_bytes;
} kinds[DUMP_ANNEX_KINDS];

static struct dump_annex *annex_at(const struct tree *tree, dump_ref ref)
{
    return ref ? (struct dump_annex *)(tree->base + ref) : NULL;
}

void *annexes_next(const struct tree *tree, const struct dump_node *node, enum dump_annex_kind kind,
                   const void *after)
{
    struct dump_annex *annex =
        annex_at(tree, after ? ((const struct dump_annex *)after)->older : node->annexes);
    while (annex && annex->kind != kind)
        annex = annex_at(tree, annex->older);
    return annex;
}

void *annexes_find(const struct tree *tree, const struct dump_node *node, enum dump_annex_kind kind,
                   uint32_t key)
{
    struct dump_keyed_annex *annex = NULL;
    while ((annex = annexes_next(tree, node, kind, annex)) && annex->key != key)
        ;
    return annex;
}

static void *add(struct tree *tree, struct dump_node *node, struct dump_keyed_annex head, size_t head_bytes,
                 size_t bytes)
{
    dump_ref ref = tree_ref(tree, node) ? tree_add_record(tree, bytes) : 0;
    if (!ref)
        return NULL;
    ASSERT(!kinds[head.annex.kind].bytes || kinds[head.annex.kind].bytes == bytes);
    kinds[head.annex.kind].bytes = (uint32_t)bytes;
    kinds[head.annex.kind].head_bytes = (uint32_t)head_bytes;
    head.annex.older = node->annexes;
    __builtin_memcpy(annex_at(tree, ref), &head, head_bytes);
    IN_ORDER();
    node->annexes = ref;
    return annex_at(tree, ref);
}

void *annexes_get(struct tree *tree, struct dump_node *node, enum dump_annex_kind kind, size_t bytes)
{
    void *annex = annexes_next(tree, node, kind, NULL);
    return annex ? annex
                 : add(tree, node, (struct dump_keyed_annex){.annex.kind = kind}, sizeof(struct dump_annex),
                       bytes);
}

void *annexes_get_keyed(struct tree *tree, struct dump_node *node, enum dump_annex_kind kind, uint32_t key,
                        size_t bytes)
{
    struct dump_keyed_annex head = {.annex.kind = kind, .key = key};
    void *annex = annexes_find(tree, node, kind, key);
    return annex ? annex : add(tree, node, head, sizeof head, bytes);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the atomic addition writes to it
bool annexes_ration(uint64_t *used_bytes, size_t bytes)
{
    return __atomic_add_fetch(used_bytes, bytes, __ATOMIC_RELAXED) <=
               least(MOST_RATIONED_BYTES, settings.max_bytes / SIZE_DIVISOR) &&
           store_header.used_bytes <= settings.max_bytes / 2;
}

void annexes_clear(const struct tree *tree, const struct dump_node *node)
{
    for (struct dump_annex *annex = annex_at(tree, node->annexes); annex;
         annex = annex_at(tree, annex->older)) {
        const __typeof__(*kinds) *kind = &kinds[annex->kind % DUMP_ANNEX_KINDS];
        __builtin_memset((char *)annex + kind->head_bytes, 0, kind->bytes - kind->head_bytes);
    }
}
