/* One function in one run, cut down to what a comparison needs. Time for which its thread was preempted, or
 * was idle waiting for work, says nothing of the code, and is taken out. */
#ifndef CYGPROF_DIFF_METRICS_H
#define CYGPROF_DIFF_METRICS_H

#include "symbolizer/model/profile.h"

/* In the order in which a change is best described. All but the calls are nanoseconds per call. */
enum metric { METRIC_P50, METRIC_P1, METRIC_P99, METRIC_MEAN, METRIC_SELF, METRIC_CALLS, METRICS };

/* NAN is not known. Of a retired function nothing is but the last, which is shown and never judged. Its time
 * counts as its callers' own, where the hooks timed it. */
struct metrics {
    double of[METRICS];
    double total_ns, self_ns;
    double share;           /* of the run's time, both less the hooks */
    double hooked_calls;    /* how many timed calls' worth of hooks one call holds */
    double callers_self_ns; /* of all that call it */
    double estimated_ns;    /* its total, if that is an estimate */
};

/* Of a function that was not called. */
struct metrics metrics_absent(void);

/* One for each function, by id. */
struct metrics *metrics_new(const struct profile *profile);
/* The same, with every wait taken out. */
struct metrics *metrics_new_waitless(const struct profile *profile);

/* Whether the hooks missed some of its calls. */
bool metrics_was_retired(const struct function *function);

/* What the hooks added to one call in this run, by the model, which is steadier than the samples; NAN if that
 * was not measured. */
double metrics_hooks_ns(const struct profile *profile);

#endif
