/* Dumps -> a profile, one dump and one thread at a time. */
#ifndef CYGPROF_ANALYSIS_COLLECT_H
#define CYGPROF_ANALYSIS_COLLECT_H

#include "symbolizer/analysis/recording.h"

struct collector;

/* Both arguments must outlive the collector. */
struct collector *collect_begin(struct symbols *symbols, const struct query *query);

/* Nothing of `records` is kept. */
void collect_add(struct collector *collector, const struct records *records);

/* `recording` has its functions from this catalog. Its trees are used up. */
const struct catalog *collect_catalog(const struct collector *collector);
void collect_recording(struct collector *collector, struct recording *recording);

/* Frees the collector. */
struct profile *collect_end(struct collector *collector);

/* Takes raw and merged dumps, less the query's snapshot. One that cannot be read becomes a warning, unless
 * none can. */
struct profile *collect_files(const GPtrArray *paths, struct symbols *symbols, const struct query *query,
                              GError **error);

#endif
