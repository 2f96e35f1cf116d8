#include "symbolizer/diff/metrics.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"

enum { MANY_CALLS = 300 };

/* Which waits are taken out. */
enum waits_out { WAITS_IDLE, WAITS_ALL };

/* A p99 with fewer than a few calls above it is chance. */
static const struct percentile {
    enum metric metric;
    double fraction, least_calls;
} PERCENTILES[] = {{METRIC_P1, 0.01, 10}, {METRIC_P50, 0.5, 3}, {METRIC_P99, 0.99, MANY_CALLS}};

static const double NOTABLE_PART = 0.01;

static struct metrics metrics_of(double calls, double amounts)
{
    struct metrics metrics = {.total_ns = amounts, .self_ns = amounts, .share = amounts};
    for (int metric = 0; metric < METRICS; metric++)
        metrics.of[metric] = metric == METRIC_CALLS ? calls : NAN;
    metrics.hooked_calls = metrics.callers_self_ns = metrics.estimated_ns = NAN;
    return metrics;
}

struct metrics metrics_absent(void)
{
    return metrics_of(0, 0);
}

double metrics_hooks_ns(const struct profile *profile)
{
    return profile->cost.hooks_ns > 0 ? profile->cost.hooks_ns / (double)profile_calls(profile) : NAN;
}

static double less_lost(double ns, const struct off_cpu *off, enum waits_out out)
{
    double waits_ns = out == WAITS_ALL ? off->blocked_ns + off->unseen_ns : off->idle_ns;
    return fmax(ns - off->preempted_ns - waits_ns, 0);
}

static double own_ns(const struct figures *figures, enum waits_out out)
{
    return less_lost(figures_as_timed(figures).self_ns, &figures->self_off, out);
}

/* A dump does not say which calls lost time, so the longest are taken for them, until it is made up. */
static double disturbed_calls(const struct histogram *histogram, double usual_ns, double lost_ns)
{
    double calls = 0;
    for (unsigned i = histogram->length; i-- > 0 && lost_ns > 0;) {
        double each_ns = histogram_bucket_ns(&histogram->buckets[i]) - usual_ns;
        if (each_ns <= 0)
            break;
        calls += fmin((double)histogram->buckets[i].count, lost_ns / each_ns);
        lost_ns -= (double)histogram->buckets[i].count * each_ns;
    }
    return round(calls);
}

static void read_percentiles(struct metrics *metrics, const struct figures *figures)
{
    double usual_ns = fmin(figures_percentile(figures, 500), metrics->of[METRIC_MEAN]);
    double all = (double)figures->finished.count, lost_ns = figures->total_ns - metrics->total_ns;
    /* A call that waits also computes around its wait, so the lost time alone would leave some such calls in.
     */
    const struct off_cpu *off = &figures->total_off;
    double idle_calls = off->idle_ns > (1 - NOTABLE_PART) * off->blocked_ns ? (double)off->waits : 0;
    double kept = all - fmax(disturbed_calls(&figures->histogram, usual_ns, lost_ns), idle_calls);
    /* In recursion, every open call loses what the total loses once, so more are disturbed than are found.
     * They make the whole tail, and among few calls the median too. */
    bool has_more_disturbed = figures->finished.sum_ns > (1 + NOTABLE_PART) * figures->total_ns &&
                              lost_ns > NOTABLE_PART * figures->total_ns;
    if (figures->unbucketed || kept <= all / 2 || (has_more_disturbed && kept < MANY_CALLS))
        return;
    for (const struct percentile *at = PERCENTILES; at < PERCENTILES + G_N_ELEMENTS(PERCENTILES); at++)
        if (kept >= at->least_calls && !(has_more_disturbed && at->metric == METRIC_P99))
            metrics->of[at->metric] =
                histogram_at_rank(&figures->histogram, number_round(ceil(kept * at->fraction)));
}

static struct metrics read_figures(const struct figures *figures, double hooks_ns, enum waits_out out)
{
    double calls = (double)figures->calls;
    struct metrics metrics = metrics_of(calls, 0);
    metrics.total_ns = less_lost(figures->total_ns, &figures->total_off, out);
    metrics.self_ns = own_ns(figures, out);
    metrics.callers_self_ns = 0;
    /* Calls that never ended last as long as the run happened to. */
    if (figures->calls && figures->finished.count) {
        metrics.of[METRIC_MEAN] = metrics.total_ns / calls;
        metrics.of[METRIC_SELF] = metrics.self_ns / calls;
        metrics.hooked_calls = figures->overhead_ns / hooks_ns / calls;
        read_percentiles(&metrics, figures);
    }
    return metrics;
}

/* The CPU time, or where threads block, no more than the wall time: a pool of them asleep must not make all
 * the work look negligible. */
static double whole_ns(const struct profile *profile, enum waits_out out)
{
    double busy_ns = 0, blocked_ns = 0;
    FOR_EACH (const struct function, function, profile->functions) {
        const struct figures *figures = &function->figures;
        busy_ns += less_lost(figures->self_ns, &figures->self_off, out);
        if (out == WAITS_IDLE)
            blocked_ns += fmax(figures->self_off.blocked_ns - figures->self_off.idle_ns, 0);
    }
    double ns = fmax(busy_ns - blocked_ns, fmin(busy_ns, profile_wall_ns(profile)));
    return fmax(ns - fmax(cost_hooks_ns(&profile->cost), 0), fmax(ns / 10, 1));
}

bool metrics_was_retired(const struct function *function)
{
    return retirement_left_gaps(&function->retirement) || figures_total_is_estimated(&function->figures);
}

static struct metrics *read_profile(const struct profile *profile, enum waits_out out)
{
    struct metrics *metrics = SCRATCH_NEW(struct metrics, profile->functions->len);
    double hooks_ns = metrics_hooks_ns(profile) * cost_row_factor(&profile->cost),
           all_ns = whole_ns(profile, out);
    FOR_EACH (const struct function, function, profile->functions) {
        if (metrics_was_retired(function)) {
            metrics[function->id] = metrics_of(NAN, NAN);
            if (figures_total_is_estimated(&function->figures))
                metrics[function->id].estimated_ns = function->figures.total_ns;
            continue;
        }
        metrics[function->id] = read_figures(&function->figures, hooks_ns, out);
        double net_ns = metrics[function->id].total_ns - fmax(function->figures.overhead_ns, 0);
        metrics[function->id].share = fmin(fmax(net_ns / all_ns, 0), 1);
    }
    FOR_EACH (const struct edge, edge, profile->edges) {
        if (!edge->parent || edge->parent == edge->function)
            continue;
        metrics[edge->function->id].callers_self_ns += own_ns(&edge->parent->figures, out);
        /* How much of the callee's time it took over depends on when that was retired. */
        if (metrics_was_retired(edge->function))
            metrics[edge->parent->id].of[METRIC_SELF] = NAN;
    }
    return metrics;
}

struct metrics *metrics_new(const struct profile *profile)
{
    return read_profile(profile, WAITS_IDLE);
}

struct metrics *metrics_new_waitless(const struct profile *profile)
{
    return read_profile(profile, WAITS_ALL);
}
