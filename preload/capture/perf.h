/* CYGPROF_EVENTS: reads the counters as each event begins and again as it ends, and gives what they counted
 * between two events to the call that was on top. So the library's own faults and pauses are nobody's. */
#ifndef CYGPROF_CAPTURE_PERF_H
#define CYGPROF_CAPTURE_PERF_H

#include "format/perf.h"
#include "preload/base/sys.h"

struct recorder;

/* Where a recorder's latest event ended. */
struct perf_mark {
    struct dump_node *node; /* NULL if no call has run since */
    uint32_t known;         /* a bit for each value that could be read */
    uint32_t openings;      /* values of two openings of the counters cannot be compared */
    uint64_t ticks;
    uint64_t values[DUMP_MOST_EVENTS];
};

/* While this is set, no hook may take the usual path. */
extern INTERNAL bool perf_is_on;

/* Takes the variable's value. It complains of a name that it cannot count, and keeps the others. */
bool perf_choose(const char *names);

/* These two do nothing unless perf_is_on, and need the lock. */
void perf_start_thread(struct recorder *recorder);
void perf_end_thread(void);

/* Only if perf_is_on. The first also begins a pause. */
void perf_stop(struct recorder *recorder);
void perf_resume(struct recorder *recorder);

#endif
