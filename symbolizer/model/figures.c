#include "symbolizer/model/figures.h"

#include <glib.h>
#include <math.h>

#include "symbolizer/base/numbers.h"

/* What the two histograms leave of the 2% that percentiles promise. */
static const double SPARE_ERROR = 0.002;

static const double OFF_CPU_DOUBT = 0.05; /* of the total time */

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
    into->event_ns += from->event_ns;
    into->preempted_ns += from->preempted_ns;
    into->waits = number_add(into->waits, from->waits);
    into->unseen_ns += from->unseen_ns;
}

void figures_merge(struct figures *into, const struct figures *from, bool nested)
{
    bool is_partly_counted =
        into->events ? !from->events && !figures_are_empty(from) : !figures_are_empty(into);
    events_add_self(&into->events, from->events);
    events_add_total(&into->events, nested ? NULL : from->events);
    if (is_partly_counted)
        events_make_unknown(into->events);
    into->calls = number_add(into->calls, from->calls);
    into->total_ns += nested ? 0 : from->total_ns;
    into->overhead_ns += nested ? 0 : from->overhead_ns;
    if (!nested)
        off_cpu_merge(&into->total_off, &from->total_off);
    off_cpu_merge(&into->self_off, &from->self_off);
    into->untimed = number_add(into->untimed, from->untimed);
    into->carried += from->carried;
    into->self_ns += from->self_ns;
    into->partial |= from->partial;
    if (from->finished.count == 0)
        return;
    into->min_ns = into->finished.count ? fmin(into->min_ns, from->min_ns) : from->min_ns;
    moments_merge(&into->finished, &from->finished);
    histogram_merge(&into->histogram, &from->histogram);
    into->unbucketed = number_add(into->unbucketed, from->unbucketed);
}

void figures_clear(struct figures *figures)
{
    histogram_clear(&figures->histogram);
    g_free(figures->events);
    *figures = (struct figures){0};
}

bool figures_are_empty(const struct figures *figures)
{
    return !figures->calls && !figures->finished.count && figures->total_ns <= 0 && figures->self_ns <= 0 &&
           !figures->partial;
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

double figures_off_cpu_ns(const struct figures *figures)
{
    const struct off_cpu *off = &figures->total_off;
    if (off->unseen_ns > OFF_CPU_DOUBT * figures->total_ns)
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
    return figures->finished.count > 2 && figures->finished.count >= 1000 / (1000 - per_mille);
}
