/* Moves the work that a thread did under CYGPROF_ADOPT to the path that gave it.
 *
 * The library records such work under a made-up function, the adoption, which names the giver's path. A
 * recording keeps those, so that it can be merged and subtracted node by node. Only on its way into the
 * profile does a tree get a *scaffold* for each giver's path: empty nodes, under which the work is hung and
 * marked `adopted`. What is nested in what still follows the thread's real stack. */
#ifndef CYGPROF_QUERY_ADOPTION_H
#define CYGPROF_QUERY_ADOPTION_H

#include "symbolizer/model/profile.h"

/* Before any filter. Returns each node's real caller by id, for filter_set_nesting(), in an array that is the
 * caller's; or NULL if the tree has no adoptions. */
struct node **adoption_graft(struct tree *tree, bool is_filtered);

/* Does the same to a list of spreads, over threads or over ranks. */
void adoption_move_spreads(struct profile *profile, GArray *spreads, bool is_of_ranks);

#endif
