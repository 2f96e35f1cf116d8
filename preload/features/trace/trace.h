/* CYGPROF_TRACE. Each recorder fills a chunk of its own. Once the trace has its share of the dump, the chunk
 * that was filled first is used again, so what is kept is the recent past. */
#ifndef CYGPROF_FEATURES_TRACE_H
#define CYGPROF_FEATURES_TRACE_H

#include "preload/recorder/feature.h"

extern INTERNAL const struct feature trace_feature;

#endif
