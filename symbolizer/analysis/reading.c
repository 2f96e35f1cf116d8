#include "symbolizer/analysis/reading.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"

enum { MANY_CALLS = 300 };

/* A p99 with fewer than a few calls above it is chance. */
static const struct percentile {
    enum measure measure;
    double fraction, least_calls;
} PERCENTILES[] = {{MEASURE_P1, 0.01, 10}, {MEASURE_P50, 0.5, 3}, {MEASURE_P99, 0.99, MANY_CALLS}};

static const double NOTABLE_PART = 0.01;

static struct reading reading_of(double calls, double amounts)
{
    struct reading reading = {.total_ns = amounts, .self_ns = amounts, .share = amounts};
    for (int measure = 0; measure < MEASURES; measure++)
        reading.of[measure] = measure == MEASURE_CALLS ? calls : NAN;
    reading.hooked_calls = reading.callers_self_ns = NAN;
    return reading;
}

struct reading reading_absent(void)
{
    return reading_of(0, 0);
}

double reading_hooks_ns(const struct profile *profile)
{
    return profile->cost.hooks_ns > 0 ? profile->cost.hooks_ns / (double)profile_calls(profile) : NAN;
}

static double less_lost(double ns, const struct off_cpu *off)
{
    return fmax(ns - off->preempted_ns - off->event_ns, 0);
}

static double own_ns(const struct figures *figures)
{
    return less_lost(figures->self_ns, &figures->self_off);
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

static void read_percentiles(struct reading *reading, const struct figures *figures)
{
    double usual_ns = fmin(figures_percentile(figures, 500), reading->of[MEASURE_MEAN]);
    double all = (double)figures->finished.count, lost_ns = figures->total_ns - reading->total_ns;
    double kept = all - disturbed_calls(&figures->histogram, usual_ns, lost_ns);
    /* In recursion, every open call loses what the total loses once, so more are disturbed than are found.
     * They make the whole tail, and among few calls the median too. */
    bool has_more_disturbed = figures->finished.sum_ns > (1 + NOTABLE_PART) * figures->total_ns &&
                              lost_ns > NOTABLE_PART * figures->total_ns;
    if (figures->unbucketed || kept <= all / 2 || (has_more_disturbed && kept < MANY_CALLS))
        return;
    for (const struct percentile *at = PERCENTILES; at < PERCENTILES + G_N_ELEMENTS(PERCENTILES); at++)
        if (kept >= at->least_calls && !(has_more_disturbed && at->measure == MEASURE_P99))
            reading->of[at->measure] =
                histogram_at_rank(&figures->histogram, number_round(ceil(kept * at->fraction)));
}

static struct reading read_figures(const struct figures *figures, double hooks_ns)
{
    double calls = (double)figures->calls;
    struct reading reading = reading_of(calls, 0);
    reading.total_ns = less_lost(figures->total_ns, &figures->total_off);
    reading.self_ns = own_ns(figures);
    reading.callers_self_ns = 0;
    /* Calls that never ended last as long as the run happened to. */
    if (figures->calls && figures->finished.count) {
        reading.of[MEASURE_MEAN] = reading.total_ns / calls;
        reading.of[MEASURE_SELF] = reading.self_ns / calls;
        reading.hooked_calls = figures->overhead_ns / hooks_ns / calls;
        read_percentiles(&reading, figures);
    }
    return reading;
}

/* The CPU time, or where threads block, no more than the wall time: a pool of them asleep must not make all
 * the work look negligible. */
static double whole_ns(const struct profile *profile)
{
    double busy_ns = 0, blocked_ns = 0;
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const struct figures *figures = &((const struct function *)profile->functions->pdata[i])->figures;
        busy_ns += own_ns(figures);
        blocked_ns += figures->self_off.blocked_ns - figures->self_off.event_ns;
    }
    double ns = fmax(busy_ns - blocked_ns, fmin(busy_ns, profile_wall_ns(profile)));
    return fmax(ns - fmax(profile->cost.hooks_ns, 0), fmax(ns / 10, 1));
}

struct reading *readings_new(const struct profile *profile)
{
    struct reading *readings = SCRATCH_NEW(struct reading, profile->functions->len);
    double hooks_ns = reading_hooks_ns(profile), all_ns = whole_ns(profile);
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const struct function *function = profile->functions->pdata[i];
        if (function->retired || function->has_gaps) {
            readings[i] = reading_of(NAN, NAN);
            continue;
        }
        readings[i] = read_figures(&function->figures, hooks_ns);
        double net_ns = readings[i].total_ns - fmax(function->figures.overhead_ns, 0);
        readings[i].share = fmin(fmax(net_ns / all_ns, 0), 1);
    }
    for (unsigned i = 0; i < profile->edges->len; i++) {
        const struct edge *edge = profile->edges->pdata[i];
        if (!edge->parent || edge->parent == edge->function)
            continue;
        readings[edge->function->id].callers_self_ns += own_ns(&edge->parent->figures);
        /* How much of the callee's time it took over depends on when that was retired. */
        if (edge->function->retired || edge->function->has_gaps)
            readings[edge->parent->id].of[MEASURE_SELF] = NAN;
    }
    return readings;
}
