/* What the library cost some processes. Each process models that from its count of calls, and measures it
 * with its CPU samples. Both add up, so that many processes too short to measure it alone do so together. */
#ifndef CYGPROF_MODEL_COST_H
#define CYGPROF_MODEL_COST_H

#include <stdbool.h>

struct cost {
    double hooks_ns; /* by the model; NAN if some process did not time its hooks */
    double other_ns; /* the library's own long work, which is in no call's time */
    double cpu_ns;
    double sampled_ns, sampled_own_ns; /* the CPU time that samples stand for, and the library's part of it */
    double period_ns;                  /* of the samples, or 0 */
    double brief_cpu_ns;               /* of processes under a budget that were too short for a spell */
    double budget;                     /* as a share of the program's CPU time, or 0 */
    bool has_retired, has_plain_hooks;
    bool has_estimated_waits; /* see DUMP_HEADER_WAITS_ESTIMATED */
};

void cost_merge(struct cost *into, const struct cost *from);

/* Leaves what came after `earlier`, whose ticks are `tick_ratio` times as long by now. */
void cost_subtract(struct cost *later, const struct cost *earlier, double tick_ratio);

/* The library's part of the CPU time, below 1; NAN if it is not known. It is the mean of the samples' share
 * and the model's, in which the model weighs as much as ten samples. */
double cost_share(const struct cost *cost);

/* Whether that owes more to the samples than to the model. */
bool cost_is_measured(const struct cost *cost);

/* The hooks' time that agrees with that share; and the factor that brings a row's modelled part to it. */
double cost_hooks_ns(const struct cost *cost);
double cost_row_factor(const struct cost *cost);

/* Whether there is a budget, and the library took clearly more. */
bool cost_breaks_budget(const struct cost *cost);

#endif
