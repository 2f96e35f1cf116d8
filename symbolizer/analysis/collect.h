/* Dumps -> a profile, one dump and one thread at a time. */
#ifndef CYGPROF_ANALYSIS_COLLECT_H
#define CYGPROF_ANALYSIS_COLLECT_H

#include "symbolizer/analysis/query.h"

struct collector;

/* Both arguments must outlive the collector. */
struct collector *collect_begin(struct symbols *symbols, const struct query *query);

/* Nothing of `records` is kept. */
void collect_add(struct collector *collector, const struct records *records);

/* Frees the collector. */
struct profile *collect_end(struct collector *collector);

/* A dump that cannot be read becomes a warning, unless none can. */
struct profile *collect_files(const GPtrArray *paths, struct symbols *symbols, const struct query *query,
                              GError **error);

#endif
