/* Tells, in one pass over a tree, which nodes lie inside another with the same key. */
#ifndef CYGPROF_MODEL_EXTENTS_H
#define CYGPROF_MODEL_EXTENTS_H

#include "symbolizer/base/pairs.h"
#include "symbolizer/model/tree.h"

/* In a depth-first order, a node's callees at any depth have the places after its own and before `end`. */
struct extent {
    unsigned place, end;
};

/* Returns the nodes in that order, in an array that is the caller's. `hosts` has, by id, the node that each
 * ran inside; NULL stands for the parents. */
struct node **extents_lay_out(const struct tree *tree, struct node *const *hosts, struct extent *extents);

/* These two must be asked of the nodes in that order. `ends` is a pairs_new(g_free), which has where the
 * latest outermost node with each key ends. The second gives the node's flags of nesting. */
bool extents_is_inside_another(GHashTable *ends, struct pair key, const struct extent *extent);
unsigned extents_nesting(GHashTable *ends, const struct node *node, const struct extent *extent);

#endif
