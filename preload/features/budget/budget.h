/* Holds the hooks' cost within CYGPROF_OVERHEAD. Time passes in windows. When a thread finds that one has
 * ended, it hands in its counts, a slice of its tree at a time. The first to find it judges the window for
 * the whole process. */
#ifndef CYGPROF_FEATURES_BUDGET_H
#define CYGPROF_FEATURES_BUDGET_H

#include "preload/recorder/feature.h"

extern INTERNAL const struct feature budget_feature;

#endif
