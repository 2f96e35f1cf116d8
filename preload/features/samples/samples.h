/* Writes the samples of CYGPROF_SAMPLE into the dump: see format/samples.h. Nothing is unwound here. */
#ifndef CYGPROF_FEATURES_SAMPLES_H
#define CYGPROF_FEATURES_SAMPLES_H

#include "preload/recorder/feature.h"

extern INTERNAL const struct feature samples_feature;

#endif
