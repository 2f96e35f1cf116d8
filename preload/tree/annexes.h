/* The records that only some nodes need. */
#ifndef CYGPROF_TREE_ANNEXES_H
#define CYGPROF_TREE_ANNEXES_H

#include "preload/tree/tree.h"

/* The node's annex of this kind and size, made now if need be. NULL if there is no room for it, or the node
 * is not in the dump. */
void *annexes_get(struct tree *tree, struct dump_node *node, enum dump_annex_kind kind, size_t bytes);
struct dump_wide_block *annexes_wide_block(struct tree *tree, struct dump_node *node, unsigned first_slot);
/* Zeroes their figures. */
void annexes_clear(const struct tree *tree, const struct dump_node *node);

#endif
