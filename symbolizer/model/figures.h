/* What is known about a set of calls, in a form that adds up in any order. Zeroed is empty.
 *
 * Times are doubles, so that no dump can make them overflow, and counts saturate. A figure that is
 * not known is NAN. */
#ifndef CYGPROF_MODEL_FIGURES_H
#define CYGPROF_MODEL_FIGURES_H

#include <stdbool.h>

#include "symbolizer/model/events.h"
#include "symbolizer/model/histogram.h"

struct moments {
    uint64_t count;
    double sum_ns, squares, max_ns;
};

void moments_merge(struct moments *into, const struct moments *from);
void moments_add(struct moments *into, double ns);
double moments_mean(const struct moments *moments);
double moments_stddev(const struct moments *moments);

/* The part of some time for which the thread was not running: see dump_off_cpu. */
struct off_cpu {
    double blocked_ns, event_ns, preempted_ns;
    uint64_t waits;
    double unseen_ns; /* time of which the dump does not say whether the thread ran */
};

void off_cpu_merge(struct off_cpu *into, const struct off_cpu *from);

struct figures {
    uint64_t calls;
    uint64_t untimed; /* over, but with no duration */
    double carried;   /* open at the snapshot that was subtracted; below 0 where a coroutine has moved in */
    double total_ns, self_ns;
    double overhead_ns;                 /* the hooks' part of total_ns; an estimate */
    struct off_cpu total_off, self_off; /* parts of total_ns and of self_ns */
    struct event_counts *events;        /* or NULL */
    struct moments finished;
    double min_ns;
    struct histogram histogram;
    uint64_t unbucketed; /* finished, but not in the histogram */
    bool partial;        /* a filter could not be applied exactly */
};

/* `nested` calls ran inside others that `into` counts, so they add nothing to its total. */
void figures_merge(struct figures *into, const struct figures *from, bool nested);
void figures_clear(struct figures *figures);

bool figures_are_empty(const struct figures *figures);
bool figures_are_mostly_hooks(const struct figures *figures);
uint64_t figures_open_calls(const struct figures *figures);

/* NAN if it is in real doubt. */
double figures_off_cpu_ns(const struct figures *figures);

/* By nearest rank. NAN if no call has finished, or if the unbucketed calls could move it. */
double figures_percentile(const struct figures *figures, unsigned per_mille);

/* Whether there are enough calls for the percentile to say more than the maximum does. */
bool figures_support(const struct figures *figures, unsigned per_mille);

#endif
