/* Two sets of runs, function by function. Each run's profile is cut down to a few metrics for each function
 * (metrics.h), and match.h finds which function of one build is which of another. A *subject* is one such
 * function through all the runs. Once all are added, findings.h decides what changed. */
#ifndef CYGPROF_DIFF_COMPARISON_H
#define CYGPROF_DIFF_COMPARISON_H

#include "symbolizer/diff/match.h"
#include "symbolizer/diff/metrics.h"

enum side { SIDE_OLD, SIDE_NEW, SIDES };

struct compared_run {
    enum side side;
    double start_unix_ns;
    double hooks_ns; /* of one call, or NAN */
};

struct caller {
    struct subject *subject;
    double calls[SIDES]; /* in an average run */
};

enum change { CHANGE_SLOWER, CHANGE_FASTER, CHANGE_NEW, CHANGE_GONE, CHANGE_RETIRED, CHANGE_NONE };

struct finding {
    enum change change;
    enum metric metric; /* these two: if slower or faster */
    double ratio;       /* new to old, less what the machine and the hooks may explain */
    bool is_sure, matters, fails;
    bool may_be_renamed;              /* if new or gone */
    double share;                     /* of the time, on the side where it is greater */
    double growth_ns;                 /* of its self time in a run */
    struct subject *cause;            /* the callee through which it changed, at any depth; or NULL */
    const struct subject *calls_from; /* the caller that changed the number of its calls; or NULL */
};

/* A function, through all the runs. */
struct subject {
    struct symbol symbol;                       /* as last seen */
    struct metrics *metrics;                    /* by run */
    struct metrics *waitless;                   /* likewise, with all waits taken out: see idleness.h */
    GPtrArray *callers;                         /* struct caller */
    unsigned namesakes[SIDES];                  /* itself included; 0 if the side never ran it */
    const struct symbols_module *builds[SIDES]; /* only to tell one from another */
    bool is_idleness_disputed;
    struct finding finding;
};

typedef struct comparison {
    unsigned run_count, side_runs[SIDES], added;
    struct compared_run *runs; /* the old ones first */
    GPtrArray *subjects;
    GPtrArray *warnings; /* clean */
    double fail_over;    /* a fraction, or NAN if there is no gate */
    bool is_alternated;  /* the two sides took turns, so a drifting machine touched both */
    bool fails;
    const GPtrArray *latencies; /* those of latency.h, borrowed once they are judged; or NULL */

    struct matcher *matcher;
    struct match *matches; /* of the latest run */
    GHashTable *caller_index, *warned, *idleness;
    struct cost first_cost;
    char *first_arguments, *first_host;
} comparison_t;

/* Each side has at least one run. */
struct comparison *comparison_new(unsigned old_runs, unsigned new_runs);
void comparison_free(struct comparison *comparison);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(comparison_t, comparison_free)

/* The next run, old ones first. Nothing of the profile is kept. */
void comparison_add(struct comparison *comparison, const struct profile *profile);

/* Of a function of the latest run, until the uncalled are dropped. */
static inline struct subject *comparison_subject(const struct comparison *comparison,
                                                 const struct function *function)
{
    return comparison->subjects->pdata[comparison->matches[function->id].index];
}

/* After the last run. A profile also names what is never called, such as frames and counters. */
void comparison_drop_uncalled(struct comparison *comparison);

/* Unless one that differs only in its numbers is there already. */
void comparison_warn(struct comparison *comparison, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The least that the field at `offset` of a metrics was in any run of the side, or NAN. Noise only adds. */
double comparison_least(const struct comparison *comparison, const struct subject *subject, enum side side,
                        size_t offset);
#define LEAST(comparison, subject, side, field)                                                              \
    comparison_least(comparison, subject, side, offsetof(struct metrics, field))

#endif
