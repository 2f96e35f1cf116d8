/* Sorts the kept calls into incidents, one for each stall, and what is none. The profile must have its paths,
 * and outlive the result. */
#ifndef CYGPROF_ANALYSIS_SLOW_H
#define CYGPROF_ANALYSIS_SLOW_H

#include "symbolizer/analysis/explain.h"
#include "symbolizer/analysis/query.h"

/* An edge in which threads habitually wait for work. */
struct wait {
    const struct edge *edge;
    double idle_ns;
    uint64_t count;
};

typedef struct slow {
    GArray *incidents; /* struct verdict, slowest first */
    GArray *phases;    /* the same, of long calls that interrupt nothing, such as start-up. They are among the
                        * incidents instead if none of those is notable. */
    GArray *waits;     /* struct wait, longest first */
} slow_t;

/* Takes --function and --parent from the query. */
struct slow *slow_find(const struct profile *profile, const struct query *query);
void slow_free(struct slow *slow);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(slow_t, slow_free)

/* Whether it is more than the noise of a busy machine. */
bool slow_is_notable(const struct verdict *verdict);

#endif
