/* Adds one thread's call tree, already filtered, to the profile. */
#ifndef CYGPROF_ANALYSIS_ACCUMULATE_H
#define CYGPROF_ANALYSIS_ACCUMULATE_H

#include "symbolizer/analysis/calltree.h"
#include "symbolizer/analysis/query.h"

/* The thread, and how to read its dump. */
struct thread_source {
    const struct records *records;
    const struct record_thread *record;
    struct function *const *functions; /* the profile's for each of the dump's */
};

/* Also fills in the figures of `thread`: those of the calls that the query's --function and --parent
 * choose, or with neither, counts and times of all. */
void accumulate_thread(struct profile *profile, const struct query *query, const struct thread_source *source,
                       const GArray *tree, struct thread *thread);

/* Completes the functions and edges, once every thread is in. */
void accumulate_finish(struct profile *profile);

#endif
