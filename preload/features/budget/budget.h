/* Holds the hooks' cost within CYGPROF_OVERHEAD. Time passes in windows. When a thread finds that one has
 * ended, it hands in its counts, a slice of its tree at a time. The first to find it judges the window for
 * the whole process.
 *
 * Each thread hands its calls, its pauses and its CPU time in to the ledger (ledger.h). Whichever finds the
 * run's account overdrawn marks functions as retired there (judge.h), and among many processes whole pages
 * too (crowd.h). Every process then follows, through recorder/retire.h. paths.h gives each tick to the
 * retired functions on the stack, and spells.h counts their calls and marks those that may come back.
 *
 * After a sleep every page that a hook touches is a cache miss, which can cost as much as twenty timed calls.
 * So a thread that wakes takes as little of the slow path as it can: see recorder/habits.h, and `dull` in the
 * recorder. */
#ifndef CYGPROF_FEATURES_BUDGET_H
#define CYGPROF_FEATURES_BUDGET_H

#include "preload/recorder/feature.h"

extern INTERNAL const struct feature budget_feature;

#endif
