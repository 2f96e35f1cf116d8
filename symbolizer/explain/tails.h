/* Finds the edges whose slow calls cost the most. */
#ifndef CYGPROF_EXPLAIN_TAILS_H
#define CYGPROF_EXPLAIN_TAILS_H

#include "symbolizer/query/query.h"

struct tail {
    const struct edge *edge;
    double excess_ns; /* what its slow calls took beyond the median */
};

/* A GArray of tails among the chosen edges, worst first: one for each cause, not one for each wrapper. */
GArray *tails_find(const struct profile *profile, const struct query *query);

/* The same, but the outermost of each nest, as a request is, whatever its causes. */
GArray *tails_find_outermost(const struct profile *profile, const struct query *query);

#endif
