/* CYGPROF_COUNTER. Each thread has its own record for each name. */
#ifndef CYGPROF_FEATURES_COUNTERS_H
#define CYGPROF_FEATURES_COUNTERS_H

#include "format/notes.h"
#include "preload/recorder/feature.h"

extern INTERNAL const struct feature counters_feature;

void counters_add(const struct cygprof_site_ *site, double value);

#endif
