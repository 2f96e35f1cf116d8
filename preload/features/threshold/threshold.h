/* CYGPROF_SLOWER_THAN. While a call that it names is still young, each call that ends inside is taken out of
 * the tree at once, its time going to its caller, and is held in a log. If the call grows old enough, the log
 * is played back; if it ends first, it is taken out too. So the dump adds up at every instant. */
#ifndef CYGPROF_FEATURES_THRESHOLD_H
#define CYGPROF_FEATURES_THRESHOLD_H

#include "preload/recorder/feature.h"

extern INTERNAL const struct feature threshold_feature;

#endif
