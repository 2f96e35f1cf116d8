/* The ways into a aggregator that go through merged dumps and snapshots. */
#ifndef CYGPROF_TESTS_FUZZ_MERGING_H
#define CYGPROF_TESTS_FUZZ_MERGING_H

#include "symbolizer/aggregate/aggregator.h"

/* The body of a merged dump of `count` dumps, pooled at least so far. */
GBytes *merging_pack(const struct records *const *dumps, unsigned count, enum pooling pooling);

/* Returns whether the body was accepted. `variant` says whether to merge it again first, and whether to take
 * one of its processes as the snapshot of all. */
bool merging_aggregate(struct aggregator *aggregator, GBytes *body, unsigned variant);

void merging_add_records(struct aggregator *aggregator, const struct records *records);

#endif
