/* Serves the modules that use include/cygprof.h, and switches their categories.
 *
 * A zone comes through the same hooks as an inlined function, with its site for an address. One that is off
 * does not come at all, so while any is, the switches are a page of the dump: `cygprof ctl` turns them all
 * on, and the next zone makes the library take the request and set them right. */
#ifndef CYGPROF_FEATURES_ZONES_H
#define CYGPROF_FEATURES_ZONES_H

#include "format/notes.h"
#include "preload/recorder/feature.h"

extern INTERNAL const struct feature zones_feature;

/* The functions that include/cygprof.h calls. entry/library.c gathers them from the features. */
extern INTERNAL const struct cygprof_library_ library_table;

#endif
