/* The figures of a set of calls: counts, times and a histogram. Every node, edge, function and thread has
 * them. They add up in any order, and an earlier reading of the same calls can be subtracted. Zeroed is
 * empty.
 *
 * FIGURES, below, has a row for each number. Reading it from a dump, adding, subtracting and storing it in a
 * merged dump all follow from that row.
 *
 * Times are doubles, so that no dump can make them overflow, and counts saturate. What is not known is NAN.
 */
#ifndef CYGPROF_MODEL_FIGURES_H
#define CYGPROF_MODEL_FIGURES_H

#include <stdbool.h>

#include "symbolizer/model/events.h"
#include "symbolizer/model/histogram.h"
#include "symbolizer/model/tail.h"
#include "symbolizer/model/windows.h"

/* Enough about some durations for their mean, deviation and maximum. */
struct moments {
    uint64_t count;
    double sum_ns, squares, max_ns;
};

/* The part of some time for which the thread was not running. */
struct off_cpu {
    double blocked_ns, preempted_ns;
    double poll_ns;   /* the part of blocked_ns in waits for events: see format/waits.h */
    double unseen_ns; /* time of which the dump does not say whether the thread ran */
    double idle_ns;   /* waiting for work, blocked or unseen. Only in the finished profile */
    uint64_t waits;
};

/* What samples and spells have added to the figures of timed calls. */
struct estimate {
    uint64_t calls;           /* that were not timed */
    uint64_t jumped;          /* in spells: see dump_spell */
    double self_ns, total_ns; /* the parts of the figures' own that samples gave */
    double lent_ns;           /* self time that samples showed to be retired callees' */
    double
        beneath_ns; /* see dump_sampled_path. Only in a finished edge or function is it part of the total */

    /* Only in the finished profile. */
    uint64_t durations;      /* how many were measured, if the distribution is scaled up from them; else 0 */
    bool is_left_to_samples; /* for some of the time, whether or not any fell */
    bool is_uncounted;       /* some calls were neither timed nor estimated */
};

struct figures {
    uint64_t calls;
    uint64_t untimed; /* calls that are over, but have no duration */
    uint64_t begun;   /* spans, whose `calls` are those that have ended */
    double carried;   /* open at the snapshot that was subtracted; below 0 where a coroutine has moved in */
    double total_ns, self_ns;
    double overhead_ns;                 /* the hooks' part of total_ns; an estimate */
    struct off_cpu total_off, self_off; /* parts of total_ns and of self_ns */
    struct event_counts *events;        /* or NULL */
    GArray *waits;                      /* a part of self_off.blocked_ns: see waits.h */
    GArray *tail, *windows;             /* of the finished calls: see tail.h and windows.h */
    struct estimate estimate;
    struct moments finished;
    double min_ns;
    struct histogram histogram;
    uint64_t unbucketed; /* finished, but not in the histogram */
    bool partial;        /* the figures may lack calls or time */
};

/* How a figure adds and subtracts. A count is a uint64_t, and the others are doubles. */
enum figure_unit {
    UNIT_COUNT,
    UNIT_TIME,
    UNIT_OPTIONAL_TIME, /* NAN where it was not measured, as in a merged dump that is older than the figure */
    UNIT_LATEST_TIME,   /* what an earlier reading had of it is no part of a later one's */
    UNIT_SQUARED_TIME,
    UNIT_LEAST_TIME,
    UNIT_GREATEST_TIME,
};

/* What a figure covers, which decides where it goes. */
enum figure_part {
    PART_CALLS = 1,
    PART_SELF = 2,     /* the function's own code: it passes to the caller of a function that is hidden */
    PART_TOTAL = 4,    /* its callees too: it is left out for calls that ran inside others of the same set */
    PART_FINISHED = 8, /* the durations of finished calls */
    PART_ALL = 15,
};

/* X(member, its column in a merged dump, unit, part, its value in a raw dump)
 *
 * A column's name is part of the file's format, and stays for ever. The last argument is in ticks: NODE() is
 * a field of the dump_node, ANNEX() a field of one of its annexes, and 0 means that load/ works it out. */
/* clang-format off */
#define FIGURES(X) \
    X(calls, "calls", COUNT, CALLS, NODE(calls)) \
    X(untimed, "untimed", COUNT, CALLS, ANNEX(UNTIMED, dump_untimed, calls)) \
    X(begun, "spans_begun", COUNT, CALLS, ANNEX(SPANS, dump_spans, begun)) \
    X(self_ns, "self_ns", TIME, SELF, NODE(self_ticks)) \
    X(self_off.blocked_ns, "self_blocked_ns", TIME, SELF, ANNEX(OFF_CPU, dump_off_cpu, blocked_ticks)) \
    X(self_off.poll_ns, "self_event_ns", TIME, SELF, ANNEX(OFF_CPU, dump_off_cpu, event_ticks)) \
    X(self_off.preempted_ns, "self_preempted_ns", TIME, SELF, ANNEX(OFF_CPU, dump_off_cpu, preempted_ticks)) \
    X(self_off.unseen_ns, "self_unseen_ns", LATEST_TIME, SELF, 0) \
    X(self_off.waits, "self_waits", COUNT, SELF, ANNEX(OFF_CPU, dump_off_cpu, waits)) \
    X(total_ns, "total_ns", TIME, TOTAL, (double)NODE(sum_ticks) + (double)NODE(extra_ticks)) \
    X(overhead_ns, "overhead_ns", OPTIONAL_TIME, TOTAL, 0) \
    X(total_off.blocked_ns, "total_blocked_ns", TIME, TOTAL, 0) \
    X(total_off.poll_ns, "total_event_ns", TIME, TOTAL, 0) \
    X(total_off.preempted_ns, "total_preempted_ns", TIME, TOTAL, 0) \
    X(total_off.unseen_ns, "total_unseen_ns", LATEST_TIME, TOTAL, 0) \
    X(total_off.waits, "total_waits", COUNT, TOTAL, 0) \
    X(estimate.calls, "spell_calls", COUNT, CALLS, 0) \
    X(estimate.jumped, "spell_jumped", COUNT, CALLS, ANNEX(SPELL, dump_spell, jumped)) \
    X(estimate.self_ns, "sampled_self_ns", TIME, SELF, 0) \
    X(estimate.lent_ns, "lent_ns", TIME, SELF, 0) \
    X(estimate.total_ns, "sampled_total_ns", TIME, TOTAL, 0) \
    X(estimate.beneath_ns, "beneath_ns", TIME, TOTAL, 0) \
    X(unbucketed, "unbucketed", COUNT, FINISHED, NODE(unbucketed)) \
    X(finished.sum_ns, "sum_ns", TIME, FINISHED, NODE(sum_ticks)) \
    X(finished.squares, "squares", SQUARED_TIME, FINISHED, dump_squares(NODE(squares)) + (double)NODE(usual_squares)) \
    X(min_ns, "min_ns", LEAST_TIME, FINISHED, MIN(NODE(min_ticks), NODE(max_ticks))) \
    X(finished.max_ns, "max_ns", GREATEST_TIME, FINISHED, NODE(max_ticks))
/* clang-format on */

/* Adds the figures of these `parts`. */
void figures_merge_parts(struct figures *into, const struct figures *from, unsigned parts);

/* Adds all, but no totals if the calls are `nested` in others that `into` counts. */
static inline void figures_merge(struct figures *into, const struct figures *from, bool nested)
{
    figures_merge_parts(into, from, nested ? PART_ALL & ~PART_TOTAL : PART_ALL);
}

/* Leaves in `later` the calls that began since `earlier`, the time spent since, and the distribution of the
 * calls that ended since, each with its whole duration. Min and max are then as good as a percentile.
 *
 * A process refines its clock's rate as it runs, so each reading comes with the length of its tick. */
void figures_subtract(struct figures *later, double tick_ns, const struct figures *earlier,
                      double earlier_tick_ns);

/* Multiplies every time, apart from the histogram. */
void figures_scale(struct figures *figures, double factor);

/* These two keep the shape of the distribution. The first makes it one of `count` calls, none unbucketed, and
 * the second multiplies every duration. */
void figures_resize(struct figures *figures, uint64_t count);
void figures_stretch(struct figures *figures, double factor);

/* Takes the distribution out of `from`, in place of its own. It rests on `measured` durations. */
void figures_set_durations(struct figures *figures, struct figures *from, uint64_t measured);

/* Counts the finished calls, once the histogram is complete. */
void figures_count_finished(struct figures *figures);
void figures_clear(struct figures *figures);

bool figures_are_empty(const struct figures *figures);
bool figures_are_mostly_hooks(const struct figures *figures);
uint64_t figures_open_calls(const struct figures *figures);

/* The timed calls and the estimate of the others. */
uint64_t figures_all_calls(const struct figures *figures);
/* The time that only samples saw. */
double figures_sampled_ns(const struct figures *figures);
/* A node's figures as the hooks timed them, with retired callees in the self time. They borrow all that
 * they point to. */
struct figures figures_as_timed(const struct figures *figures);

/* Whether any figure is an estimate, as the self time then is; and whether the total is. */
bool figures_are_estimated(const struct figures *figures);
bool figures_total_is_estimated(const struct figures *figures);

/* False if there are none, or if they are of too few of the calls to stand for them all. */
bool figures_have_durations(const struct figures *figures);

/* NAN if too much of the time is unseen. */
double figures_off_cpu_ns(const struct figures *figures);

/* By nearest rank. NAN if no call has finished, or if the unbucketed calls could move it. */
double figures_percentile(const struct figures *figures, unsigned per_mille);

/* Whether there are enough calls for the percentile to say more than the maximum does. */
bool figures_support(const struct figures *figures, unsigned per_mille);
/* The percentile if so, and NAN if not. */
double figures_supported_percentile(const struct figures *figures, unsigned per_mille);

/* The bin of one of the histogram's buckets, on a log scale that starts at 1 ns. */
int figures_bin(const struct figures *figures, unsigned bucket, double bins_per_octave);

void moments_merge(struct moments *into, const struct moments *from);
void moments_add(struct moments *into, double ns);
double moments_mean(const struct moments *moments);
double moments_stddev(const struct moments *moments);

void off_cpu_merge(struct off_cpu *into, const struct off_cpu *from);

/* At least 0, and 0 if the two differ only by rounding. `later_ns` if either is NAN. */
double subtract_ns(double later_ns, double earlier_ns);

#endif
