/* Measures what the hooks cost on this machine, by running them on a recorder that is not in the dump. It
 * takes about 20 microseconds, once, and leaves the result in the header. */
#ifndef CYGPROF_ENTRY_CALIBRATION_H
#define CYGPROF_ENTRY_CALIBRATION_H

#include "preload/recorder/feature.h"

extern INTERNAL const struct feature calibration_feature;

#endif
