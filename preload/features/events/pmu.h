/* This thread's counters from perf_event_open, as one group that the kernel never multiplexes.
 *
 * Their descriptors are far above the numbers that the program gets. It may still close them and reuse the
 * numbers, so each is asked for its id before anything is done to it. */
#ifndef CYGPROF_EVENTS_PMU_H
#define CYGPROF_EVENTS_PMU_H

#include <stdbool.h>

#include "format/perf.h"

/* Adds a counter to the group. Returns 0, or an error number. */
int pmu_add(enum dump_event event);
/* In the order in which they were added. Returns false if the group is no longer whole. */
bool pmu_read(uint64_t values[DUMP_MOST_EVENTS]);
void pmu_close(void);
/* For a forked child: closes the counters of all its parent's threads. */
void pmu_close_inherited(void);

#endif
