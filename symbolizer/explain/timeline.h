/* Which functions a timeline shows, and their calls window by window. */
#ifndef CYGPROF_EXPLAIN_TIMELINE_H
#define CYGPROF_EXPLAIN_TIMELINE_H

#include "symbolizer/query/query.h"

struct timeline {
    const struct function *function;
    GArray *windows;    /* struct window, or NULL. All the timelines of one list have one width */
    double known_share; /* of its calls, that are in some window */
};

/* A GArray of those that the query chooses, or with no choice, of the `most` that are likeliest to be
 * requests. */
GArray *timelines_find(const struct profile *profile, const struct query *query, unsigned most);

static inline bool timeline_is_partial(const struct timeline *timeline)
{
    return timeline->known_share < 0.99;
}

/* The calls of one window. They borrow its histogram. */
struct figures timeline_figures(const struct timeline *timeline, const struct window *window);

#endif
