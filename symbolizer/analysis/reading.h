/* One function in one run, cut down to what a comparison needs. Time for which its thread was preempted, or
 * was idle waiting for events, says nothing of the code, and is taken out. */
#ifndef CYGPROF_ANALYSIS_READING_H
#define CYGPROF_ANALYSIS_READING_H

#include "symbolizer/model/profile.h"

/* In the order in which a change is best described. All but the calls are nanoseconds per call. */
enum measure { MEASURE_P50, MEASURE_P1, MEASURE_P99, MEASURE_MEAN, MEASURE_SELF, MEASURE_CALLS, MEASURES };

/* NAN is not known. Of a retired function nothing is. */
struct reading {
    double of[MEASURES];
    double total_ns, self_ns;
    double share;           /* of the run's time, both less the hooks */
    double hooked_calls;    /* how many timed calls' worth of hooks one call holds */
    double callers_self_ns; /* of all that call it */
};

/* Of a function that was not called. */
struct reading reading_absent(void);

/* One for each function, by id. */
struct reading *readings_new(const struct profile *profile);

/* What the hooks added to one call in this run; NAN if that was not measured. */
double reading_hooks_ns(const struct profile *profile);

#endif
