/* A track on the timeline for each counter of each process. */
#ifndef CYGPROF_EXPORT_CHROME_COUNTERS_H
#define CYGPROF_EXPORT_CHROME_COUNTERS_H

#include "symbolizer/export/tracks.h"

void chrome_write_counters(struct tracks *tracks, const struct report *report);

#endif
