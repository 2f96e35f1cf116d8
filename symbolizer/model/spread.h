/* How each edge's total time varies over threads, or over MPI ranks. A list is a GArray of struct spread. */
#ifndef CYGPROF_MODEL_SPREAD_H
#define CYGPROF_MODEL_SPREAD_H

#include "symbolizer/model/profile.h"

struct spread {
    struct function *caller, *function;
    uint64_t calls;
    struct moments totals;
    int rank; /* that has the greatest */
};

/* Over the threads that have used a tree. `left` has the spreads of those before the latest; if it is NULL,
 * they count as one. */
GArray *spreads_of_tree(const struct tree *tree, const GArray *left);

/* `index` is as pairs_row() takes it. */
void spreads_merge(GArray *into, GHashTable *index, const GArray *from);

/* Turns a list over one process's threads into one over that rank alone. */
void spreads_make_rank(GArray *spreads, int rank);

/* Each adds a list to the profile's edges. */
void spreads_add_threads(struct profile *profile, const GArray *spreads, bool is_unknown);
void spreads_add_ranks(struct profile *profile, const GArray *spreads, bool is_unknown);

#endif
