/* Dumps -> a profile. The aggregator takes one recording at a time, and one thread of it at a time: it
 * loads the thread's tree, applies the query's filters, adds what is left to the profile, and frees the tree.
 */
#ifndef CYGPROF_AGGREGATE_AGGREGATOR_H
#define CYGPROF_AGGREGATE_AGGREGATOR_H

#include "symbolizer/load/recording.h"
#include "symbolizer/query/query.h"

struct aggregator;

/* Both arguments must outlive the aggregator. */
struct aggregator *aggregator_new(struct symbols *symbols, const struct query *query);

/* `recording` has its functions from this catalog. Its trees are used up. Adding returns whether --process
 * chooses it. */
const struct catalog *aggregator_catalog(const struct aggregator *aggregator);
bool aggregator_add(struct aggregator *aggregator, struct recording *recording);

/* For a short part of a run, which has too few calls to tell a loop from a request: its waits are then idle
 * where those of `history` are. That is the profile of all of the run, and must outlive the aggregator. */
void aggregator_judge_waits_by(struct aggregator *aggregator, struct profile *history);

/* Frees the aggregator. */
struct profile *aggregator_finish(struct aggregator *aggregator);

/* Takes raw and merged dumps, less the query's snapshot. One that cannot be read becomes a warning, unless
 * none can. */
struct profile *aggregate_files(const GPtrArray *paths, struct symbols *symbols, const struct query *query,
                                GError **error);

#endif
