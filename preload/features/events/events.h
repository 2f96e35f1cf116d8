/* CYGPROF_EVENTS: reads the counters as control comes into the library and again as it leaves, and gives what
 * they counted in between to the call that was on top. So the library's own faults and pauses are nobody's.
 */
#ifndef CYGPROF_FEATURES_EVENTS_H
#define CYGPROF_FEATURES_EVENTS_H

#include "preload/recorder/feature.h"

extern INTERNAL const struct feature events_feature;

#endif
