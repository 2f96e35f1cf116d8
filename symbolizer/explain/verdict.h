/* Explains one slow call by setting it beside a typical call along the same path. The *verdict* has an
 * outline of what ran in it, the *culprit*, which is the step that took the extra time, and the cause of
 * that. Its *parts* add up to the call's duration. verdict.c builds the outline, culprit.c finds the culprit
 * and the cause, parts.c the parts, and sentences.c words them. */
#ifndef CYGPROF_EXPLAIN_VERDICT_H
#define CYGPROF_EXPLAIN_VERDICT_H

#include "symbolizer/model/profile.h"

enum cause { CAUSE_UNKNOWN, CAUSE_BLOCKED, CAUSE_PREEMPTED, CAUSE_PAGE_FAULTS, CAUSE_MORE_CALLS, CAUSE_CPU };

/* One path in a call's outline. */
struct step {
    const struct node *path;
    unsigned depth;        /* 0 for the call itself */
    unsigned parent;       /* a step; 0 for the call itself too */
    struct slow_item seen; /* zeroed if the path only leads to others, or ran only in typical calls */
    double total_ns;       /* a lower bound; at depth 0, the call's duration */
    double first_ns;       /* the earliest seen in it or below it, from the call's start; or NAN */
    double itemised_ns, total_blocked_ns, total_preempted_ns; /* sums of `seen`, over it and all below it */
    double longest_ns; /* of those of its calls in this one that were kept themselves; or 0 */
    double usual_calls, usual_self_ns, usual_total_ns; /* in one typical call; NAN if there is none */
    double usual_blocked_ns;                           /* of its self time */
    bool may_be_fewer; /* usual_calls may include many that outliers made and did not itemise */
    /* It, or a step above it, was retired for part of the run. Typical calls may then have run it unseen, so
     * a finished verdict has NAN for its usual figures. */
    bool is_unsure;
};

/* Whether a typical call runs it. */
static inline bool step_is_usual(const struct step *step)
{
    return step->usual_calls >= 0.5;
}

enum part_scope {
    PART_OWN_CODE,
    PART_WITH_CALLEES,
    PART_ANYWHERE, /* a wait, wherever no other part has it; the step is 0 */
};

/* Some of a call's time. A wait is only ever in a part with that cause, but for the blocked time of
 * CAUSE_MORE_CALLS. */
struct verdict_part {
    enum cause cause;
    enum part_scope scope;
    unsigned step;
    double ns;
};

enum { MOST_PARTS = 4 };

struct verdict {
    const struct slow_call *call;
    const struct slow_call *around; /* the outlier that chose this call and was held up by it; or NULL */
    double p50_ns;                  /* NAN if there is no typical call */
    GArray *outline;                /* struct step, depth first, each path's callees in order of first call */
    bool has_culprit;               /* false if too little is itemised; `culprit` is then 0 */
    unsigned culprit;               /* a step */
    enum cause cause;
    unsigned counted;     /* for more calls: the step that had them, the culprit or its callee */
    uint64_t faults;      /* the culprit's */
    bool is_phase;        /* see struct incidents */
    double cause_ns;      /* how much of the call the cause accounts for */
    double unitemised_ns; /* the part of the call that is in no step's self time */

    /* The cause's part is first, unless the work is spread thin. The others follow, largest first, and
     * preemption last. */
    struct verdict_part parts[MOST_PARTS];
    unsigned part_count;
    double rest_ns; /* with the parts, it makes the call's duration */
};

/* The tree must outlive the explainer and its verdicts. */
typedef struct explainer explainer_t;
struct explainer *explainer_new(const struct tree *tree);
void explainer_free(struct explainer *explainer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(explainer_t, explainer_free)

enum {
    OUTLIER_OVER_P50 = 2,
    NOTABLE_CPU_NS = 5000000,
    SYSTEM_IS_KNOWN_NS = 20000000, /* the kernel's own share of the time is sampled, so it takes this much */
};

/* The duration of a typical call, or NAN if too few have finished. */
double explain_p50_ns(const struct node *path);
/* How often a typical call of `caller_ns` calls `callee`. A few slow calls that make thousands raise the mean
 * far beyond that, and then the answer is how many fit. */
double explain_calls_within(double mean_calls, const struct figures *callee, double caller_ns);
bool explain_contains(const struct slow_call *outer, const struct slow_call *inner);

struct verdict explain_call(const struct explainer *explainer, const struct slow_call *call);
/* Its last two stages: the culprit and the cause from the outline, and the parts from those. */
void verdict_find_culprit(struct verdict *verdict);
void verdict_find_parts(struct verdict *verdict);
/* How much of `ns` is beyond `usual_ns`. All of it is, in a call that is no slower than a typical one. */
double verdict_beyond(const struct verdict *verdict, double ns, double usual_ns);
void verdict_clear(void *verdict);

static inline const struct step *verdict_step(const struct verdict *verdict, unsigned index)
{
    return &g_array_index(verdict->outline, struct step, index);
}

/* As in JSON: "page-faults". A span that is blocked in a queue is "queued". */
const char *cause_name(enum cause cause, bool is_queued);
const char *verdict_cause_name(const struct verdict *verdict);

/* What follows "handle took 151 ms (usually 21 µs): ", such as "150 ms blocked in take_table, under fetch".
 * Names are shortened to `name_width` columns. The result is the caller's. */
char *verdict_reason(const struct verdict *verdict, int name_width);
/* The whole sentence. */
char *verdict_sentence(const struct verdict *verdict, int name_width);

#endif
