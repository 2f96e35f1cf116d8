/* Decides which slow calls are worth a row. One stall makes every call around it slow, so the library keeps
 * many calls for it; an *incident* is the one of them that best describes the stall. A *phase* is a long call
 * that holds nothing up, such as start-up. The profile must have its paths, and outlive the result. */
#ifndef CYGPROF_EXPLAIN_INCIDENTS_H
#define CYGPROF_EXPLAIN_INCIDENTS_H

#include "symbolizer/explain/verdict.h"
#include "symbolizer/query/query.h"

/* An edge in which threads regularly wait for work. */
struct wait {
    const struct edge *edge;
    double idle_ns;
    uint64_t count;
};

typedef struct incidents {
    GArray *incidents; /* struct verdict, slowest first */
    GArray *phases;    /* the same, of long calls that interrupt nothing, such as start-up. They are among the
                        * incidents instead if none of those is notable. */
    GArray *waits;     /* struct wait, longest first */
} incidents_t;

/* Takes --function and --parent from the query. */
struct incidents *incidents_find(const struct profile *profile, const struct query *query);
void incidents_free(struct incidents *slow);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(incidents_t, incidents_free)

/* Whether it is more than the noise of a busy machine. */
bool verdict_is_notable(const struct verdict *verdict);

#endif
