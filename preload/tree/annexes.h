/* The records that only some nodes need. */
#ifndef CYGPROF_TREE_ANNEXES_H
#define CYGPROF_TREE_ANNEXES_H

#include "preload/tree/tree.h"

/* The node's annex of this kind and size, made now if need be. NULL if there is no room for it, or the node
 * is not in the dump. */
void *annexes_get(struct tree *tree, struct dump_node *node, enum dump_annex_kind kind, size_t bytes);
/* The same for a kind that opens with a dump_keyed_annex. */
void *annexes_get_keyed(struct tree *tree, struct dump_node *node, enum dump_annex_kind kind, uint32_t key,
                        size_t bytes);

/* These two make none, and may return NULL. `after` is NULL for the newest. */
void *annexes_find(const struct tree *tree, const struct dump_node *node, enum dump_annex_kind kind,
                   uint32_t key);
void *annexes_next(const struct tree *tree, const struct dump_node *node, enum dump_annex_kind kind,
                   const void *after);

/* Whether a feature may take so much more of the dump, for details that must not crowd out the calls.
 * `used_bytes` is its own count for the process. */
bool annexes_ration(uint64_t *used_bytes, size_t bytes);

/* Zeroes their figures. */
void annexes_clear(const struct tree *tree, const struct dump_node *node);

#endif
