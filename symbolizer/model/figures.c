#include "symbolizer/model/figures.h"

#include <glib.h>
#include <math.h>

#include "symbolizer/base/numbers.h"

/* What the two histograms leave of the 2% that percentiles promise. */
static const double SPARE_ERROR = 0.002;

static const double ROUNDING = 1e-14;
static const double MOST_UNSEEN = 0.05; /* of the total time */

/* Of the calls or of the time, that a distribution may lack and still be the row's. */
static const double MOST_UNTIMED = 0.1;

void moments_merge(struct moments *into, const struct moments *from)
{
    into->count = number_add(into->count, from->count);
    into->sum_ns += from->sum_ns;
    into->squares += from->squares;
    into->max_ns = fmax(into->max_ns, from->max_ns);
}

void moments_add(struct moments *into, double ns)
{
    moments_merge(into, &(struct moments){1, ns, ns * ns, ns});
}

double moments_mean(const struct moments *moments)
{
    return moments->count ? moments->sum_ns / (double)moments->count : NAN;
}

double moments_stddev(const struct moments *moments)
{
    if (moments->count < 2)
        return moments->count ? 0 : NAN;
    double mean = moments_mean(moments);
    return sqrt(fmax(0, moments->squares / (double)moments->count - mean * mean));
}

void off_cpu_merge(struct off_cpu *into, const struct off_cpu *from)
{
    into->blocked_ns += from->blocked_ns;
    into->poll_ns += from->poll_ns;
    into->preempted_ns += from->preempted_ns;
    into->waits = number_add(into->waits, from->waits);
    into->unseen_ns += from->unseen_ns;
}

/* The next three are inlined into a statement for each row of FIGURES, where `unit` is a constant. */
static inline void add(enum figure_unit unit, void *into, const void *from, bool is_first)
{
    double *ns = into;
    if (unit == UNIT_COUNT)
        *(uint64_t *)into = number_add(*(uint64_t *)into, *(const uint64_t *)from);
    else if (unit == UNIT_LEAST_TIME)
        *ns = is_first ? *(const double *)from : fmin(*ns, *(const double *)from);
    else if (unit == UNIT_GREATEST_TIME)
        *ns = fmax(*ns, *(const double *)from);
    else
        *ns += *(const double *)from;
}

static inline void subtract(enum figure_unit unit, void *later, const void *earlier)
{
    if (unit == UNIT_COUNT)
        *(uint64_t *)later = number_less(*(uint64_t *)later, *(const uint64_t *)earlier);
    else if (unit == UNIT_TIME || unit == UNIT_OPTIONAL_TIME || unit == UNIT_SQUARED_TIME)
        *(double *)later = subtract_ns(*(double *)later, *(const double *)earlier);
}

static inline void scale(enum figure_unit unit, void *figure, double factor)
{
    if (unit != UNIT_COUNT)
        *(double *)figure *= unit == UNIT_SQUARED_TIME ? factor * factor : factor;
}

void figures_merge_parts(struct figures *into, const struct figures *from, unsigned parts)
{
    /* A sum of perf events is unknown if some of the calls were in a process that counted none. */
    bool is_partly_counted = (parts & PART_CALLS) && (into->events ? !from->events && !figures_are_empty(from)
                                                                   : !figures_are_empty(into));
    events_add(&into->events, from->events, parts & PART_SELF, parts & PART_TOTAL);
    if (is_partly_counted)
        events_make_unknown(into->events);

    if (!from->finished.count)
        parts &= ~(unsigned)PART_FINISHED;
#define ADD(member, column, unit, part, raw)                                                                 \
    if (parts & PART_##part)                                                                                 \
        add(UNIT_##unit, &into->member, &from->member, !into->finished.count);
    FIGURES(ADD)
    into->carried += parts & PART_CALLS ? from->carried : 0;
    into->partial |= (parts & PART_SELF) && from->partial;
    if (parts & PART_FINISHED) {
        into->finished.count = number_add(into->finished.count, from->finished.count);
        histogram_merge(&into->histogram, &from->histogram);
        tail_merge(&into->tail, from->tail);
        windows_merge(&into->windows, from->windows);
    }
    if (parts & PART_SELF)
        waits_merge(&into->waits, from->waits);
}

void figures_scale(struct figures *figures, double factor)
{
#define SCALE(member, column, unit, part, raw) scale(UNIT_##unit, &figures->member, factor);
    FIGURES(SCALE)
}

void figures_resize(struct figures *figures, uint64_t count)
{
    struct moments *finished = &figures->finished;
    count = figures->histogram.length ? count : 0;
    double factor = count ? (double)count / (double)finished->count : 0;
    histogram_resize(&figures->histogram, count);
    *finished = (struct moments){count, finished->sum_ns * factor, finished->squares * factor,
                                 count ? finished->max_ns : 0};
    figures->min_ns = count ? figures->min_ns : 0;
    figures->unbucketed = 0;
}

void figures_stretch(struct figures *figures, double factor)
{
    /* Whatever a dump holds, the durations stay such as a clock can give. */
    factor = fmin(fmax(factor, 0), 0x1p64 / fmax(figures->finished.max_ns, 1));
    histogram_stretch(&figures->histogram, factor);
    figures->min_ns *= factor;
    figures->finished.max_ns *= factor;
    figures->finished.sum_ns *= factor;
    figures->finished.squares *= factor * factor;
}

void figures_set_durations(struct figures *figures, struct figures *from, uint64_t measured)
{
    uint64_t open = figures_open_calls(figures);
    histogram_clear(&figures->histogram);
    figures->histogram = from->histogram;
    from->histogram = (struct histogram){0};
    figures->finished = from->finished;
    figures->min_ns = from->min_ns;
    figures->unbucketed = 0;
    figures->estimate.durations = from->finished.count ? measured : 0;
    /* Open calls are what the other counts leave, so those must still leave as many. */
    uint64_t accounted = number_add(figures->finished.count, open);
    figures->untimed = number_less(figures->calls, accounted);
    figures->carried = (double)number_less(accounted, figures->calls);
}

void figures_count_finished(struct figures *figures)
{
    figures->finished.count = figures->unbucketed;
    for (unsigned i = 0; i < figures->histogram.length; i++)
        figures->finished.count = number_add(figures->finished.count, figures->histogram.buckets[i].count);
}

double subtract_ns(double later_ns, double earlier_ns)
{
    if (isnan(later_ns) || isnan(earlier_ns))
        return later_ns;
    return later_ns - earlier_ns > ROUNDING * fabs(later_ns) ? later_ns - earlier_ns : 0;
}

/* An extreme that has moved since the earlier reading is exact. Any other comes from the histogram, unless
 * there are unbucketed calls, which may lie anywhere. */
static void find_extremes(struct figures *later, const struct figures *earlier)
{
    const struct histogram *histogram = &later->histogram;
    struct moments *finished = &later->finished;
    double least_ns = later->min_ns, most_ns = finished->max_ns, mean_ns = moments_mean(finished);
    if (finished->count == 0)
        finished->sum_ns = finished->squares = 0;
    if (finished->count < 2)
        later->min_ns = finished->max_ns = finished->sum_ns;
    if (finished->count < 2 || later->unbucketed || !earlier->finished.count)
        return;
    if (subtract_ns(earlier->min_ns, least_ns) <= 0)
        later->min_ns = fmax(fmin(histogram_bucket_ns(histogram->buckets), mean_ns), least_ns);
    if (subtract_ns(most_ns, earlier->finished.max_ns) <= 0)
        finished->max_ns =
            fmin(fmax(histogram_bucket_ns(&histogram->buckets[histogram->length - 1]), mean_ns), most_ns);
}

/* A wait is recorded whole when it ends, so one that spans the earlier reading is cut to the time since. */
static void fit_off_cpu(struct off_cpu *off, double whole_ns)
{
    off->blocked_ns = fmin(off->blocked_ns, whole_ns);
    off->poll_ns = fmin(off->poll_ns, off->blocked_ns);
    off->preempted_ns = fmin(off->preempted_ns, whole_ns - off->blocked_ns);
    off->unseen_ns = fmin(off->unseen_ns, whole_ns - off->blocked_ns - off->preempted_ns);
}

void figures_subtract(struct figures *later, double tick_ns, const struct figures *earlier,
                      double earlier_tick_ns)
{
    struct figures old = *earlier;
    figures_scale(&old, tick_ns / earlier_tick_ns);
    /* CYGPROF_SLOWER_THAN may have taken back a call that was open. */
    uint64_t begun = MIN(old.calls, later->calls), over = number_add(old.finished.count, old.untimed);
    later->carried = (double)number_less(begun, over) - (double)number_less(over, begun);

#define SUBTRACT(member, column, unit, part, raw) subtract(UNIT_##unit, &later->member, &old.member);
    FIGURES(SUBTRACT)
    events_subtract(later->events, old.events);
    histogram_subtract(&later->histogram, tick_ns, &old.histogram, earlier_tick_ns);
    figures_count_finished(later);
    find_extremes(later, &old);

    if (later->overhead_ns > later->total_ns)
        later->overhead_ns = later->total_ns;
    fit_off_cpu(&later->self_off, later->self_ns);
    fit_off_cpu(&later->total_off, later->total_ns);
    waits_subtract(later->waits, old.waits, later->self_off.blocked_ns);
    tail_subtract(&later->tail, old.tail);
    windows_subtract(&later->windows, tick_ns, old.windows, earlier_tick_ns);
}

void figures_clear(struct figures *figures)
{
    histogram_clear(&figures->histogram);
    g_free(figures->events);
    g_clear_pointer(&figures->waits, g_array_unref);
    g_clear_pointer(&figures->tail, g_array_unref);
    g_clear_pointer(&figures->windows, g_array_unref);
    *figures = (struct figures){0};
}

bool figures_are_empty(const struct figures *figures)
{
    return !figures->calls && !figures->finished.count && figures->total_ns <= 0 && figures->self_ns <= 0 &&
           !figures->partial && !figures->estimate.calls;
}

bool figures_are_mostly_hooks(const struct figures *figures)
{
    return figures->overhead_ns > figures->total_ns / 2;
}

uint64_t figures_open_calls(const struct figures *figures)
{
    return number_less(number_add(figures->calls, number_round(figures->carried)),
                       number_add(figures->finished.count, figures->untimed));
}

uint64_t figures_all_calls(const struct figures *figures)
{
    return number_add(figures->calls, figures->estimate.calls);
}

double figures_sampled_ns(const struct figures *figures)
{
    return fmax(figures->estimate.total_ns, figures->estimate.self_ns) + figures->estimate.beneath_ns;
}

struct figures figures_as_timed(const struct figures *figures)
{
    struct figures timed = *figures;
    timed.self_ns += figures->estimate.lent_ns - figures->estimate.self_ns;
    timed.total_ns -= figures->estimate.total_ns;
    timed.estimate = (struct estimate){0};
    return timed;
}

bool figures_total_is_estimated(const struct figures *figures)
{
    return figures->estimate.calls || figures_sampled_ns(figures) > 0 || figures->estimate.is_left_to_samples;
}

bool figures_are_estimated(const struct figures *figures)
{
    return figures->estimate.lent_ns > 0 || figures_total_is_estimated(figures);
}

bool figures_have_durations(const struct figures *figures)
{
    return figures->finished.count &&
           (figures->estimate.durations ||
            !(figures_sampled_ns(figures) > MOST_UNTIMED * fmax(figures->total_ns, 0) ||
              (double)figures->estimate.calls > MOST_UNTIMED * (double)figures_all_calls(figures)));
}

double figures_off_cpu_ns(const struct figures *figures)
{
    const struct off_cpu *off = &figures->total_off;
    if (off->unseen_ns > MOST_UNSEEN * figures->total_ns)
        return NAN;
    return fmin(off->blocked_ns + off->preempted_ns, figures->total_ns);
}

static double at_rank(const struct figures *figures, uint64_t rank)
{
    return fmin(fmax(histogram_at_rank(&figures->histogram, rank), figures->min_ns),
                figures->finished.max_ns);
}

double figures_percentile(const struct figures *figures, unsigned per_mille)
{
    if (figures->finished.count == 0)
        return NAN;
    uint64_t rank = (uint64_t)(((unsigned __int128)figures->finished.count * per_mille + 999) / 1000);
    double most = at_rank(figures, rank);
    if (figures->unbucketed == 0)
        return most;
    double least = at_rank(figures, number_less(rank, figures->unbucketed));
    return most <= least * (1 + SPARE_ERROR) ? most : NAN;
}

bool figures_support(const struct figures *figures, unsigned per_mille)
{
    uint64_t count = figures->estimate.durations ? MIN(figures->estimate.durations, figures->finished.count)
                                                 : figures->finished.count;
    return count > 2 && count >= 1000 / (1000 - per_mille);
}

double figures_supported_percentile(const struct figures *figures, unsigned per_mille)
{
    return figures_support(figures, per_mille) ? figures_percentile(figures, per_mille) : NAN;
}

int figures_bin(const struct figures *figures, unsigned bucket, double bins_per_octave)
{
    double ns = histogram_bucket_ns(&figures->histogram.buckets[bucket]);
    ns = fmin(fmax(ns, figures->min_ns), figures->finished.max_ns);
    return (int)floor(log2(fmax(ns, 1)) * bins_per_octave);
}
