/* Examines a fair choice of each node's slowest calls as they end, and sums what they were made of: see
 * format/tails.h. What ran inside a call comes from the thread's trail. */
#ifndef CYGPROF_FEATURES_TAILS_TAILS_H
#define CYGPROF_FEATURES_TAILS_TAILS_H

#include "preload/recorder/feature.h"

extern INTERNAL const struct feature tails_feature;

#endif
