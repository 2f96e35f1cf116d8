/* How much of a change between two sets of runs is the code's, and how sure that is.
 *
 * A machine's noise only adds time, comes in spells that outlast a run, and slows some kinds of code more
 * than others. So the size of a change is taken between the best run of each side, and other functions, the
 * controls, tell how fast the machine was in each run. Changes are natural logarithms of ratios. */
#ifndef CYGPROF_DIFF_NOISE_H
#define CYGPROF_DIFF_NOISE_H

#include "symbolizer/diff/comparison.h"

typedef struct noise noise_t;

/* The comparison has all its runs, and must outlive this. */
struct noise *noise_new(const struct comparison *comparison);
void noise_free(struct noise *noise);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(noise_t, noise_free)

struct rise {
    double size;   /* less the machine's part; NAN if a side has no metrics */
    double gap;    /* likewise, from the lower side's worst run to the higher side's best */
    double chance; /* that noise alone parts the sides so far; 1 if there are too few runs to tell */
};

/* How far a metric is higher on the side `higher`. */
struct rise noise_rise(const struct noise *noise, const struct subject *subject, enum metric metric,
                       enum side higher);

/* The same for any times, one for each run, that feel the machine as `metric` does. They are of calls that
 * take `total_ns` in a run of the higher side. `subject` is no control here, and may be NULL. */
struct rise noise_rise_of(const struct noise *noise, const struct subject *subject, enum metric metric,
                          const double *ns, double total_ns, enum side higher);

/* A metric's rise with nothing taken off, for one metric to bear another out. */
double noise_plain_rise(const struct noise *noise, const struct subject *subject, enum metric metric,
                        enum side higher);

/* How much slower the machine seems to have been for the best runs of `higher`; at least 0. */
double noise_machine(const struct noise *noise, enum side higher);

/* The rise in calls, from the old side to the new, that nearly all controls share; at least 0. */
double noise_more_calls(const struct noise *noise);

/* The chance that Student's t exceeds `t`. */
double noise_t_tail(double t, unsigned degrees);

#endif
