/* Adds one thread's call tree, already filtered, to the profile. */
#ifndef CYGPROF_ANALYSIS_ACCUMULATE_H
#define CYGPROF_ANALYSIS_ACCUMULATE_H

#include "symbolizer/analysis/calltree.h"
#include "symbolizer/analysis/query.h"

/* Also fills in the figures of `thread`: those of the calls that the query's --function and --parent
 * choose, or with neither, counts and times of all. */
void accumulate_thread(struct profile *profile, const struct query *query, const GArray *tree,
                       struct thread *thread);

/* Completes the functions and edges, once every thread is in. */
void accumulate_finish(struct profile *profile);

#endif
