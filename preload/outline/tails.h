/* Examines a fair choice of each node's slowest calls as they end, and sums what they were made of: see
 * format/tails.h. What ran inside a call comes from the thread's trail. */
#ifndef CYGPROF_OUTLINE_TAILS_H
#define CYGPROF_OUTLINE_TAILS_H

#include "preload/outline/parts.h"
#include "preload/recorder/feature.h"

/* No shorter call is examined. */
enum { TAILS_LEAST_TICKS = 1 << 11 };

extern INTERNAL const struct feature tails_feature;

/* For a call of `node` that has just ended. Returns the band that it is to be added to, as so many `calls`;
 * or NULL if it is not to be examined. */
struct dump_tail_band *tails_choose(struct recorder *recorder, struct dump_node *node, uint64_t ticks,
                                    uint64_t *calls);

/* The recorder's room for the parts of one call; NULL if there is no memory. */
struct parts *tails_room(struct recorder *recorder);

#endif
