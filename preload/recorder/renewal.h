/* The tree has a cap because the paths in use must fit the CPU's caches. Paths that are no longer taken, as
 * those of start-up, do not fill them. So a full tree in which most paths have fallen out of use gets room
 * for as many again. */
#ifndef CYGPROF_RECORDER_RENEWAL_H
#define CYGPROF_RECORDER_RENEWAL_H

#include "preload/recorder/feature.h"

extern INTERNAL const struct feature renewal_feature;

#endif
