#include "symbolizer/diff/latency.h"

#include <math.h>

#include "symbolizer/base/error.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/diff/findings.h"
#include "symbolizer/model/frames.h"
#include "symbolizer/symbols/names.h"

enum { TAIL_PER_MILLE = 990, LEAST_KEPT_RUNS = 3 };

/* The runs that are left agree better than chance would have them, so each omission makes the test so much
 * stricter. */
static const double OMISSION_PENALTY = 10;

/* The durations of a function or of some frames in one run, and the tree of what ran in them. */
struct timed {
    const struct function *function;
    const struct figures *figures;
    const struct tree *tree;
};

static void side_clear(struct latency_side *side)
{
    g_clear_pointer(&side->mean_parts, g_hash_table_unref);
    g_clear_pointer(&side->tail_parts, g_hash_table_unref);
}

static void latency_free(void *data)
{
    struct latency *latency = data;
    symbol_clear(&latency->symbol);
    g_free(latency->ns);
    for (int side = 0; side < SIDES; side++)
        side_clear(&latency->sides[side]);
    g_clear_pointer(&latency->added, g_array_unref);
    g_free(latency);
}

struct latency_gate *latency_gate_new(char *const *lists, GError **error)
{
    GArray *goals = goals_parse(lists, error);
    if (!goals)
        return NULL;
    struct latency_gate gate = {goals, g_ptr_array_new_with_free_func(latency_free), pairs_new(NULL)};
    return g_memdup2(&gate, sizeof gate);
}

void latency_gate_free(struct latency_gate *gate)
{
    g_array_unref(gate->goals);
    g_ptr_array_unref(gate->latencies);
    g_hash_table_unref(gate->index);
    g_free(gate);
}

static GArray *find_timed(const struct profile *profile)
{
    GArray *all = ARRAY_NEW(timed, NULL);
    FOR_EACH (const struct function, function, profile->functions)
        if (function->figures.calls || function->figures.finished.count || metrics_was_retired(function))
            g_array_append_vals(all, &(struct timed){function, &function->figures, &profile->tree}, 1);
    FOR_EACH (const struct frame_set, set, profile->frame_sets)
        g_array_append_vals(all, &(struct timed){set->function, &set->frames, &set->as_calls}, 1);
    return all;
}

static bool check_timed(const struct timed *timed, const struct statistic *statistic, const char *run_name,
                        GError **error)
{
    enum { NAME_WIDTH = 80 };
    g_autofree char *name = name_shorten_shown(timed->function->symbol.name, NAME_WIDTH);
    uint64_t calls = timed->figures->finished.count;
    if (metrics_was_retired(timed->function))
        return error_set(error, "%s was not timed throughout %s. Name it in CYGPROF_KEEP to gate on it.",
                         name, run_name);
    if (calls < statistic->least_calls)
        return error_set(error, "%s finished %s time%s in %s, and its %s needs %s in every run.", name,
                         number_count(calls).text, number_plural(calls), run_name, statistic->name,
                         number_count(statistic->least_calls).text);
    return !isnan(statistic_ns(statistic, timed->figures)) ||
           error_set(error, "%s lacks too many durations of %s to give its %s.", run_name, name,
                     statistic->name);
}

static void keep_as_best(struct latency_side *best, const struct statistic *statistic,
                         const struct timed *timed, const struct match *matches)
{
    const struct figures *figures = timed->figures;
    side_clear(best);
    best->calls = figures->finished.count;
    best->ns = statistic_ns(statistic, figures);
    best->p50_ns = figures_percentile(figures, 500);
    best->total_ns = figures->finished.sum_ns;
    best->mean_parts = breakdown_of_mean(timed->tree, timed->function, best->calls, matches);
    if (statistic->per_mille >= TAIL_PER_MILLE)
        best->tail_parts = breakdown_of_tail(figures, matches, &best->is_tail_examined);
}

static void add_timed(struct latency_gate *gate, const struct comparison *comparison,
                      const struct statistic *statistic, const struct timed *timed)
{
    const struct function *function = timed->function;
    struct latency *latency = PAIRS_RECORD(gate->index, statistic, comparison->matches[function->id].index,
                                           gate->latencies, &(struct latency){.statistic = statistic});
    if (!latency->ns) {
        latency->ns = g_new(double, comparison->run_count);
        for (unsigned run = 0; run < comparison->run_count; run++)
            latency->ns[run] = NAN;
    }
    unsigned run = comparison->added - 1;
    /* Two goals may name it. */
    if (!isnan(latency->ns[run]))
        return;
    symbol_clear(&latency->symbol);
    latency->symbol = symbol_copy(&function->symbol);
    latency->ns[run] = statistic_ns(statistic, timed->figures);
    struct latency_side *best = &latency->sides[comparison->runs[run].side];
    if (best->runs++ == 0 || latency->ns[run] < best->ns)
        keep_as_best(best, statistic, timed, comparison->matches);
}

bool latency_gate_add(struct latency_gate *gate, const struct comparison *comparison,
                      const struct profile *profile, const char *run_name, GError **error)
{
    g_autoptr(GArray) all = find_timed(profile);
    FOR_EACH_ROW (const struct goal, goal, gate->goals) {
        bool has_matched = false;
        FOR_EACH_ROW (const struct timed, timed, all) {
            if (!globs_match_function(goal->glob, &timed->function->symbol))
                continue;
            if (!check_timed(timed, goal->statistic, run_name, error))
                return false;
            add_timed(gate, comparison, goal->statistic, timed);
            has_matched = true;
        }
        if (!has_matched)
            return error_set(error, "--latency '%s' matches no function, zone, span or frame that ran in %s.",
                             goal->glob->typed, run_name);
    }
    return true;
}

static bool is_on_both_sides(const struct latency *latency)
{
    return latency->sides[SIDE_OLD].runs && latency->sides[SIDE_NEW].runs;
}

/* A glob may take in a function that only one build has, but it must leave something to compare. */
static bool check_coverage(const struct latency_gate *gate, const struct comparison *comparison,
                           GError **error)
{
    FOR_EACH (const struct latency, latency, gate->latencies)
        for (int side = 0; side < SIDES; side++)
            if (latency->sides[side].runs && latency->sides[side].runs < comparison->side_runs[side])
                return error_set(error, "%s ran in only %u of the %u %s runs, and --latency needs it in all.",
                                 latency->symbol.name, latency->sides[side].runs, comparison->side_runs[side],
                                 side == SIDE_OLD ? "old" : "new");
    FOR_EACH_ROW (const struct goal, goal, gate->goals) {
        bool is_compared = false;
        FOR_EACH (const struct latency, latency, gate->latencies)
            is_compared |= is_on_both_sides(latency) && globs_match_function(goal->glob, &latency->symbol);
        if (!is_compared)
            return error_set(error, "--latency '%s' matches nothing that both sides have.",
                             goal->glob->typed);
    }
    return true;
}

/* A tail that has only risen with all the other calls has no make-up of its own to show. */
static void find_added(struct latency *latency)
{
    const struct latency_side *old = &latency->sides[SIDE_OLD], *new = &latency->sides[SIDE_NEW];
    latency->is_added_to_tail = new->is_tail_examined &&new->p50_ns - old->p50_ns < (new->ns - old->ns) / 2;
    latency->added = latency->is_added_to_tail ? breakdown_growth(old->tail_parts, new->tail_parts)
                                               : breakdown_growth(old->mean_parts, new->mean_parts);
}

/* The function that added most, or NULL. As a control it would pass its own regression off as the machine's.
 */
static const struct subject *find_suspect(const struct latency *latency, const struct comparison *comparison)
{
    const struct breakdown_part *most = array_row_at(latency->added, sizeof *most, false);
    FOR_EACH (const struct subject, subject, most ? comparison->subjects : NULL)
        if (g_strcmp0(subject->symbol.name, most->culprit) == 0)
            return subject;
    return NULL;
}

static void omit_worst_runs(const struct comparison *comparison, double *ns)
{
    double *worst[SIDES] = {NULL, NULL};
    for (unsigned run = 0; run < comparison->run_count; run++) {
        double **found = &worst[comparison->runs[run].side];
        if (!isnan(ns[run]) && (!*found || ns[run] > **found))
            *found = &ns[run];
    }
    for (int side = 0; side < SIDES; side++)
        if (worst[side])
            *worst[side] = NAN;
}

/* Preemption is not taken out here, so one stall can multiply a run's tail, and that run would hide any
 * change from a t-test. So the test is also made without the worst runs of each side, as long as most are
 * left. */
static struct rise rise_of(const struct latency *latency, const struct comparison *comparison,
                           const struct noise *noise, enum side higher)
{
    g_autofree double *ns = g_memdup2(latency->ns, comparison->run_count * sizeof *ns);
    const struct subject *suspect = find_suspect(latency, comparison);
    /* Few controls have calls enough for a tail, so their medians tell the machine's pace. */
    enum metric kin = latency->statistic->kin == METRIC_P99 ? METRIC_P50 : latency->statistic->kin;
    double total_ns = latency->sides[higher].total_ns, penalty = 1;
    struct rise rise = noise_rise_of(noise, suspect, kin, ns, total_ns, higher);
    unsigned runs = MIN(comparison->side_runs[SIDE_OLD], comparison->side_runs[SIDE_NEW]);
    for (unsigned kept = runs - 1; kept >= LEAST_KEPT_RUNS && kept > runs / 2; kept--) {
        omit_worst_runs(comparison, ns);
        penalty *= OMISSION_PENALTY;
        double chance = noise_rise_of(noise, suspect, kin, ns, total_ns, higher).chance;
        rise.chance = fmin(rise.chance, penalty * chance);
    }
    return rise;
}

static void judge(struct latency *latency, const struct comparison *comparison, const struct noise *noise,
                  unsigned peers)
{
    double fail_over = comparison->fail_over;
    latency->change = latency->sides[SIDE_NEW].runs ? CHANGE_NEW : CHANGE_GONE;
    latency->ratio = NAN;
    if (!is_on_both_sides(latency))
        return;
    find_added(latency);
    struct rise rise = rise_of(latency, comparison, noise, SIDE_NEW);
    bool is_slower = rise.size > 0;
    if (!is_slower)
        rise = rise_of(latency, comparison, noise, SIDE_OLD);
    latency->ratio = exp(is_slower ? rise.size : -fmax(rise.size, 0));
    latency->change = CHANGE_NONE;
    if (!(rise.size > findings_least_shown(fail_over)))
        return;
    latency->change = is_slower ? CHANGE_SLOWER : CHANGE_FASTER;
    latency->is_sure = findings_is_sure(rise, latency->statistic->kin, peers);
    latency->fails = is_slower && latency->is_sure && rise.size > log1p(fail_over);
}

static int failing_first(const void *a, const void *b)
{
    return (*(struct latency *const *)b)->fails - (*(struct latency *const *)a)->fails;
}

bool latency_gate_judge(struct latency_gate *gate, struct comparison *comparison, double fail_over,
                        GError **error)
{
    if (!check_coverage(gate, comparison, error))
        return false;
    g_autoptr(noise_t) noise = noise_new(comparison);
    comparison->latencies = gate->latencies;
    comparison->fail_over = fail_over;
    FOR_EACH (struct latency, latency, gate->latencies) {
        judge(latency, comparison, noise, gate->latencies->len);
        if (latency->change != CHANGE_SLOWER)
            g_clear_pointer(&latency->added, g_array_unref);
        comparison->fails |= latency->fails;
    }
    g_ptr_array_sort(gate->latencies, failing_first);
    if (comparison->fails || comparison->run_count > SIDES)
        return true;
    FOR_EACH (const struct latency, latency, gate->latencies)
        if (latency->ratio > 1 + fail_over)
            return error_set(error,
                             "the %s of %s rose by %.0f%%, which single runs cannot tell from noise. Give "
                             "each side a folder of five runs.",
                             latency->statistic->name, latency->symbol.name, 100 * (latency->ratio - 1));
    return true;
}
