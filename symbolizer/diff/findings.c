#include "symbolizer/diff/findings.h"

#include <math.h>
#include <string.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/diff/idleness.h"

enum { ENOUGH_RUNS = 5, SURE_WEIGHT = 4 };

/* A smaller change is not listed, unless --fail-over is smaller still. */
static const double LEAST_SHOWN = 0.1;
/* A function with less of the time cannot fail the gate by itself. */
static const double LEAST_SHARE = 0.01;
/* Of the time, that a change adds. Interrupts and cold caches alone add less. */
static const double LEAST_ADDED = 0.0015;
/* Code that runs cold, for the first time, varies by this much from run to run. */
static const double LEAST_ADDED_NS = 500e3;
/* For each metric, over all the functions together. */
static const double FALSE_ALARMS = 0.05;
/* Two counts of calls within this of each other may be of the same calls. */
static const double SAME_CALLS = 0.1;
/* The estimate of the hooks' cost can be low by half. */
static const double HOOKS_MARGIN = 2;

/* A busy neighbour can make any call twice as long, so it moves a tail that far by itself. */
static const double LEAST_TAIL_RISE = 2;

/* What is beyond noise even between single runs: a ratio, and the share of the time that it adds. */
static const struct {
    double ratio, added;
} GROSS[METRICS] = {[METRIC_P50] = {2.5, 0.02}, [METRIC_P1] = {1.7, 0.02},     [METRIC_P99] = {5, 0.02},
                    [METRIC_MEAN] = {1.8, 0.1}, [METRIC_SELF] = {INFINITY, 1}, [METRIC_CALLS] = {1.5, 0}};

struct context {
    struct comparison *comparison;
    struct noise *noise;
    double least_shown; /* a logarithm, as is the next */
    double more_work;   /* in calls all round: a run of fixed length makes more as it gets faster */
    double hooks_ns;
    double self_ns; /* of all the subjects */
    unsigned mattering;
};

/* One subject, and the side on which it is suspected of taking longer. */
struct suspect {
    const struct context *context;
    const struct subject *subject;
    enum side higher;
};

#define HIGH(suspect, field)                                                                                 \
    LEAST((suspect)->context->comparison, (suspect)->subject, (suspect)->higher, field)
#define LOW(suspect, field)                                                                                  \
    LEAST((suspect)->context->comparison, (suspect)->subject, !(suspect)->higher, field)
#define GROWTH(suspect, field) (HIGH(suspect, field) - LOW(suspect, field))

/* What is left of a rise once the hooks of any added calls are paid for. */
static double less_hooks(const struct suspect *suspect, enum metric metric, double rise)
{
    double added_ns = HOOKS_MARGIN * suspect->context->hooks_ns * GROWTH(suspect, hooked_calls);
    if (metric == METRIC_CALLS || !(added_ns > 0))
        return rise;
    double part = added_ns / HIGH(suspect, of[metric == METRIC_SELF ? METRIC_SELF : METRIC_MEAN]);
    return part < 1 ? rise + log1p(-part) : 0;
}

/* The part of the function's time that a rise accounts for. */
static double added_part(const struct suspect *suspect, enum metric metric, double rise)
{
    double calls = metric == METRIC_P99 ? 0.01 : 1;
    double whole = HIGH(suspect, of[metric == METRIC_CALLS ? METRIC_CALLS : METRIC_MEAN]);
    return calls * LOW(suspect, of[metric]) * expm1(rise) / whole;
}

static double added_share(const struct suspect *suspect, enum metric metric, double rise)
{
    return HIGH(suspect, share) * added_part(suspect, metric, rise);
}

#define RISE(suspect, metric)                                                                                \
    noise_plain_rise((suspect)->context->noise, (suspect)->subject, metric, (suspect)->higher)

/* Whether the other figures bear a rise out. Time also just moves between functions, when the compiler
 * inlines differently or a callee is retired. */
static bool is_substantial(const struct suspect *suspect, enum metric metric, double rise)
{
    const struct subject *subject = suspect->subject;
    double hooks_ns = suspect->context->hooks_ns;
    double added = LOW(suspect, of[metric]) * expm1(rise);
    /* The clock's steps, and the hooks' own jitter, are this large. */
    if (metric != METRIC_CALLS && added < hooks_ns)
        return false;
    switch (metric) {
    case METRIC_CALLS:
        return subject->namesakes[SIDE_OLD] == subject->namesakes[SIDE_NEW] &&
               !(HIGH(suspect, of[METRIC_MEAN]) < HOOKS_MARGIN * hooks_ns) &&
               !(-GROWTH(suspect, callers_self_ns) > GROWTH(suspect, self_ns) / 2);
    case METRIC_SELF:
        return GROWTH(suspect, of[METRIC_MEAN]) > added / 2 && less_hooks(suspect, METRIC_MEAN, rise) > 0;
    case METRIC_P1: /* Noise spares the fastest calls; but they are few. */
        return RISE(suspect, METRIC_P50) > fmax(suspect->context->least_shown, rise / 2);
    case METRIC_P50: /* Between two kinds of call, a median jumps at a touch. */
        return RISE(suspect, METRIC_MEAN) > rise / 3 || RISE(suspect, METRIC_P1) > rise / 2;
    case METRIC_P99:
        return rise > log(LEAST_TAIL_RISE) && added_share(suspect, metric, rise) >= LEAST_ADDED;
    default:
        return true;
    }
}

static bool matters(const struct suspect *suspect, enum metric metric, double rise)
{
    double part = metric == METRIC_SELF ? HIGH(suspect, self_ns) / HIGH(suspect, total_ns) : 1;
    bool may_be_cold = metric != METRIC_CALLS &&
                       HIGH(suspect, total_ns) * added_part(suspect, metric, rise) < LEAST_ADDED_NS;
    return HIGH(suspect, share) * part >= LEAST_SHARE && added_share(suspect, metric, rise) >= LEAST_ADDED &&
           !may_be_cold;
}

/* Each function gets a part of the false alarms that are allowed, and one with more of the time gets more. */
static double allowed_chance(const struct suspect *suspect, bool is_mattering)
{
    const struct context *context = suspect->context;
    double peers = is_mattering ? context->mattering : context->comparison->subjects->len;
    return FALSE_ALARMS * (fmin(HIGH(suspect, self_ns) / context->self_ns, 1) + 1 / fmax(peers, 1)) / 2;
}

static struct finding judge_metric(const struct suspect *suspect, enum metric metric)
{
    const struct context *context = suspect->context;
    struct rise rise = noise_rise(context->noise, suspect->subject, metric, suspect->higher);
    double size = less_hooks(suspect, metric, rise.size);
    if (!(size > context->least_shown) || !is_substantial(suspect, metric, size))
        return (struct finding){.change = CHANGE_NONE};
    bool is_slower = suspect->higher == SIDE_NEW;
    struct finding finding = {.change = is_slower ? CHANGE_SLOWER : CHANGE_FASTER,
                              .metric = metric,
                              .ratio = exp(is_slower ? size : -size),
                              .matters = matters(suspect, metric, size)};
    bool is_gross = less_hooks(suspect, metric, rise.gap) > log(GROSS[metric].ratio) &&
                    added_share(suspect, metric, size) >= GROSS[metric].added && finding.matters;
    finding.is_sure = is_gross || rise.chance < allowed_chance(suspect, finding.matters);
    double excused = metric == METRIC_CALLS ? context->more_work : 0;
    finding.fails = is_slower && finding.is_sure && finding.matters &&
                    size - excused > log1p(context->comparison->fail_over);
    /* Among hundreds of small functions, dozens always differ by chance. */
    if (!finding.is_sure && !finding.matters)
        finding.change = CHANGE_NONE;
    return finding;
}

static int strength(const struct finding *finding)
{
    return finding->change > CHANGE_FASTER ? 0 : 1 + finding->matters + 2 * finding->is_sure + finding->fails;
}

static struct finding judge_subject(const struct context *context, const struct subject *subject)
{
    struct suspect slower = {context, subject, SIDE_NEW}, faster = {context, subject, SIDE_OLD};
    bool was = subject->namesakes[SIDE_OLD], is = subject->namesakes[SIDE_NEW];
    double share = fmax(HIGH(&slower, share), LOW(&slower, share));
    struct finding best = {.change = CHANGE_NONE};
    if (isnan(GROWTH(&slower, total_ns)))
        best.change = CHANGE_RETIRED;
    else if (was != is)
        best =
            (struct finding){is ? CHANGE_NEW : CHANGE_GONE, .is_sure = true, .matters = share >= LEAST_SHARE};
    else
        for (int i = 0; i < SIDES * METRICS; i++) {
            struct finding finding = judge_metric(i < METRICS ? &slower : &faster, i % METRICS);
            best = strength(&finding) > strength(&best) ? finding : best;
        }
    best.share = share;
    best.growth_ns = best.change == CHANGE_RETIRED ? GROWTH(&slower, estimated_ns) : GROWTH(&slower, self_ns);
    return best;
}

static enum side higher_side(const struct subject *subject)
{
    return subject->finding.change == CHANGE_SLOWER || subject->finding.change == CHANGE_NEW ? SIDE_NEW
                                                                                             : SIDE_OLD;
}

static bool came_or_went(const struct subject *subject)
{
    return subject->finding.change == CHANGE_NEW || subject->finding.change == CHANGE_GONE;
}

/* A new function that a caller calls as often as it called one that is gone may be that one, renamed. */
static bool stands_in_for(const struct subject *one, const struct subject *other)
{
    if (!came_or_went(other) || other->finding.change == one->finding.change)
        return false;
    for (unsigned i = 0; i < one->callers->len; i++)
        for (unsigned j = 0; j < other->callers->len; j++) {
            const struct caller *ours = one->callers->pdata[i], *theirs = other->callers->pdata[j];
            bool is_shared = ours->subject == theirs->subject ||
                             (came_or_went(ours->subject) && came_or_went(theirs->subject));
            if (is_shared &&
                fabs(log(ours->calls[higher_side(one)] / theirs->calls[higher_side(other)])) < SAME_CALLS)
                return true;
        }
    return false;
}

/* Such a function has grown only by the difference, if at all. */
static void allow_for_renaming(const struct context *context, struct subject *subject)
{
    const GPtrArray *subjects = context->comparison->subjects;
    struct suspect ours = {context, subject, higher_side(subject)};
    double nearest_ns = INFINITY;
    for (unsigned i = 0; i < subjects->len; i++) {
        struct suspect theirs = {context, subjects->pdata[i], !ours.higher};
        if (!stands_in_for(subject, theirs.subject))
            continue;
        double more_ns = HIGH(&ours, total_ns) - HIGH(&theirs, total_ns);
        if (fabs(more_ns) < nearest_ns) {
            nearest_ns = fabs(more_ns);
            subject->finding.may_be_renamed = true;
            subject->finding.growth_ns = fmax(HIGH(&ours, self_ns) - HIGH(&theirs, self_ns), 0);
        }
    }
}

/* Whether its own code, rather than a callee, accounts for much of its change. */
static bool changed_itself(const struct context *context, const struct subject *subject)
{
    struct suspect suspect = {context, subject, higher_side(subject)};
    double rise = subject->finding.metric == METRIC_CALLS
                      ? INFINITY
                      : noise_rise(context->noise, subject, METRIC_SELF, suspect.higher).size;
    return rise > context->least_shown && GROWTH(&suspect, self_ns) > fabs(GROWTH(&suspect, total_ns)) / 2;
}

static bool explains(const struct context *context, const struct subject *cause, const struct subject *above)
{
    const struct finding *finding = &above->finding;
    if (finding->change > CHANGE_FASTER || finding->cause || higher_side(above) != higher_side(cause))
        return false;
    struct suspect inner = {context, cause, higher_side(cause)}, outer = {context, above, higher_side(cause)};
    double half_ns = GROWTH(&outer, total_ns) / 2;
    bool is_enough = cause->finding.may_be_renamed
                         ? cause->finding.growth_ns > fabs(half_ns)
                         : cause->finding.is_sure || GROWTH(&inner, total_ns) > half_ns;
    return is_enough && !changed_itself(context, above);
}

/* This follows the call graph, since paths do not match across a rebuild. Where nearly every function can
 * reach every other, as in an interpreter, a caller may get a cause that it never reached. */
static void mark_as_cause(const struct context *context, struct subject *cause)
{
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    g_hash_table_add(reached, cause);
    g_ptr_array_add(waiting, cause);
    while (waiting->len) {
        const struct subject *callee = g_ptr_array_steal_index(waiting, waiting->len - 1);
        FOR_EACH (const struct caller, caller, callee->callers) {
            if (caller->calls[higher_side(cause)] == 0 || !g_hash_table_add(reached, caller->subject))
                continue;
            g_ptr_array_add(waiting, caller->subject);
            if (explains(context, cause, caller->subject))
                caller->subject->finding.cause = cause;
        }
    }
}

/* The nearest caller that makes a different number of calls without being called so itself. */
static const struct subject *source_of_calls(const struct subject *subject)
{
    enum side side = higher_side(subject);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    while (subject && subject->finding.change <= CHANGE_FASTER && subject->finding.metric == METRIC_CALLS &&
           g_hash_table_add(seen, (void *)subject)) {
        const GPtrArray *callers = subject->callers;
        double most = 0;
        subject = NULL;
        FOR_EACH (const struct caller, caller, callers) {
            if (caller->calls[side] - caller->calls[!side] > most) {
                most = caller->calls[side] - caller->calls[!side];
                subject = caller->subject;
            }
        }
    }
    return subject;
}

static double weight_of(const struct finding *finding)
{
    return fmax(fabs(finding->growth_ns), 0) * (finding->is_sure ? SURE_WEIGHT : 1);
}

static int weightiest_first(const void *a, const void *b)
{
    return NUMBER_ORDER(weight_of(&(*(struct subject *const *)b)->finding),
                        weight_of(&(*(struct subject *const *)a)->finding));
}

/* One that has a cause is the cause of no other, so chains of causes do not loop. */
static void find_causes(const struct context *context)
{
    GPtrArray *subjects = context->comparison->subjects;
    FOR_EACH (struct subject, subject, subjects)
        if (came_or_went(subject) && subject->finding.matters)
            allow_for_renaming(context, subject);
    g_ptr_array_sort(subjects, weightiest_first);
    FOR_EACH (struct subject, subject, subjects)
        if (subject->finding.matters && !subject->finding.cause)
            mark_as_cause(context, subject);
    FOR_EACH (struct subject, subject, subjects) {
        struct finding *finding = &subject->finding;
        while (finding->cause && finding->cause->finding.cause)
            finding->cause = finding->cause->finding.cause;
        if (finding->cause)
            finding->cause->finding.fails |= finding->fails;
        if (finding->change <= CHANGE_FASTER && finding->metric == METRIC_CALLS)
            finding->calls_from = source_of_calls(subject);
        context->comparison->fails |= finding->fails;
    }
}

static int as_shown(const void *a, const void *b)
{
    const struct finding *one = &(*(struct subject *const *)a)->finding;
    const struct finding *other = &(*(struct subject *const *)b)->finding;
    const int orders[] = {other->fails - one->fails,
                          one->fails ? !other->cause - !one->cause : 0,
                          (int)one->change - (int)other->change,
                          other->is_sure - one->is_sure,
                          other->matters - one->matters,
                          !other->cause - !one->cause,
                          one->cause && other->cause ? NUMBER_ORDER(one->share, other->share) : 0};
    for (size_t i = 0; i < G_N_ELEMENTS(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

static int by_start(const void *a, const void *b)
{
    return NUMBER_ORDER(((const struct compared_run *)a)->start_unix_ns,
                        ((const struct compared_run *)b)->start_unix_ns);
}

static bool is_alternated(const struct comparison *comparison)
{
    g_autoptr(GArray) runs = ARRAY_NEW(compared_run, NULL);
    g_array_sort(g_array_append_vals(runs, comparison->runs, comparison->run_count), by_start);
    unsigned turns = 0;
    for (unsigned i = 1; i < runs->len; i++)
        turns += g_array_index(runs, struct compared_run, i).side !=
                 g_array_index(runs, struct compared_run, i - 1).side;
    return turns >= MAX(MIN(comparison->side_runs[SIDE_OLD], comparison->side_runs[SIDE_NEW]), 2);
}

static void survey(struct context *context)
{
    const struct comparison *comparison = context->comparison;
    for (unsigned run = 0; run < comparison->run_count; run++)
        context->hooks_ns = fmin(context->hooks_ns, comparison->runs[run].hooks_ns);
    for (unsigned i = 0; i < comparison->subjects->len; i++) {
        struct suspect suspect = {context, comparison->subjects->pdata[i], SIDE_NEW};
        context->self_ns += fmax(HIGH(&suspect, self_ns), 0);
        context->mattering += fmax(HIGH(&suspect, share), LOW(&suspect, share)) >= LEAST_SHARE;
    }
}

static void warn_of_limits(const struct context *context)
{
    struct comparison *comparison = context->comparison;
    unsigned fewest = MIN(comparison->side_runs[SIDE_OLD], comparison->side_runs[SIDE_NEW]);
    if (comparison->run_count == SIDES)
        comparison_warn(comparison,
                        "Single runs cannot show their noise, so only a gross change is certain: about twice "
                        "the time, or %g times in the tail. For less, give each side a folder of %d runs.",
                        GROSS[METRIC_P99].ratio, ENOUGH_RUNS);
    else if (fewest < ENOUGH_RUNS)
        comparison_warn(comparison,
                        "With only %u run%s on a side, a change may be missed. Give each side %d.", fewest,
                        number_plural(fewest), ENOUGH_RUNS);
    if (context->self_ns * LEAST_SHARE < LEAST_ADDED_NS)
        comparison_warn(comparison,
                        "The runs are short, and a change that adds under %g ms to one is passed over. Give "
                        "each a second of work.",
                        LEAST_ADDED_NS / 1e6);
    for (int side = 0; side < SIDES; side++) {
        double machine = noise_machine(context->noise, side);
        if (machine > context->least_shown)
            comparison_warn(
                comparison,
                "The machine seems to have been about %.0f%% slower for %s. That much is not laid "
                "to the code, and a real change may hide in it. %s",
                100 * expm1(machine), side == SIDE_OLD ? "OLD" : "NEW",
                comparison->is_alternated ? "Add runs." : "Run the two builds by turns.");
    }
    FOR_EACH (const struct subject, subject, comparison->subjects)
        if (strstr(subject->symbol.name, "+0x"))
            comparison_warn(comparison, "Some functions have no name, and go by an address that a rebuild "
                                        "changes. Profile programs that are not stripped.");
}

double findings_least_shown(double fail_over)
{
    return log1p(fmin(LEAST_SHOWN, fail_over));
}

bool findings_is_sure(struct rise rise, enum metric metric, unsigned peers)
{
    return rise.gap > log(GROSS[metric].ratio) || rise.chance < FALSE_ALARMS / peers;
}

void findings_make(struct comparison *comparison, double fail_over)
{
    comparison_drop_uncalled(comparison);
    idleness_settle(comparison);
    comparison->fail_over = fail_over;
    comparison->is_alternated = is_alternated(comparison);
    g_autoptr(noise_t) noise = noise_new(comparison);
    struct context context = {.comparison = comparison,
                              .noise = noise,
                              .least_shown = findings_least_shown(fail_over),
                              .more_work = noise_more_calls(noise),
                              .hooks_ns = NAN,
                              .self_ns = 1};
    survey(&context);
    FOR_EACH (struct subject, subject, comparison->subjects)
        subject->finding = judge_subject(&context, subject);
    find_causes(&context);
    g_ptr_array_sort(comparison->subjects, as_shown);
    warn_of_limits(&context);
}
