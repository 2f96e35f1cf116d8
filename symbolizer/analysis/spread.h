/* How each edge's total time varies over threads, and over MPI ranks. A list is a GArray of struct spread. */
#ifndef CYGPROF_ANALYSIS_SPREAD_H
#define CYGPROF_ANALYSIS_SPREAD_H

#include "symbolizer/analysis/recording.h"

/* Over all the thread's tenants; or if its tree has been filtered, as if they were one. */
GArray *spreads_of_thread(const struct recorded_thread *thread, bool is_filtered);

/* `index` is as pairs_row() takes it. */
void spreads_merge(GArray *into, GHashTable *index, const GArray *from);

/* Turns a list over one process's threads into one over that rank alone. */
void spreads_make_rank(GArray *spreads, int rank);

void spreads_add_threads(struct profile *profile, const GArray *spreads, bool is_unknown);
void spreads_add_ranks(struct profile *profile, const GArray *spreads, bool is_unknown);

/* The slowest rank's total beyond the mean. Here a rank that never made the call counts too: the others may
 * be waiting for the one that does. */
double spreads_rank_excess_ns(const struct edge *edge, uint64_t ranks);

/* A GPtrArray of the chosen edges that one rank takes notably longer over than the others, worst first:
 * one for each cause, not one for each wrapper. */
GPtrArray *spreads_find_uneven(const struct profile *profile, const struct query *query);

#endif
