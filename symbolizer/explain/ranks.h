/* Finds where one MPI rank takes longer than the others. */
#ifndef CYGPROF_EXPLAIN_RANKS_H
#define CYGPROF_EXPLAIN_RANKS_H

#include "symbolizer/query/query.h"

/* The slowest rank's total beyond the mean. Here a rank that never made the call counts too: the others may
 * be waiting for the one that does. */
double ranks_excess_ns(const struct edge *edge, uint64_t ranks);

/* The chosen edges that one rank takes notably longer over than the others, worst first: one for each cause,
 * not one for each wrapper. */
GPtrArray *ranks_find_uneven(const struct profile *profile, const struct query *query);

#endif
