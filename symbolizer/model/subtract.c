#include "symbolizer/model/subtract.h"

#include <math.h>

#include "format/slots.h"
#include "symbolizer/base/numbers.h"

static const double ROUNDING = 1e-14;

double subtract_ns(double later_ns, double earlier_ns)
{
    if (isnan(later_ns) || isnan(earlier_ns))
        return later_ns;
    return later_ns - earlier_ns > ROUNDING * fabs(later_ns) ? later_ns - earlier_ns : 0;
}

/* Returns how many durations are left. */
static uint64_t subtract_histogram(struct histogram *later, const struct histogram *earlier)
{
    uint64_t left = 0;
    unsigned kept = 0;
    for (unsigned i = 0, old = 0; i < later->length; i++) {
        struct histogram_bucket bucket = later->buckets[i];
        while (old < earlier->length && earlier->buckets[old].slot < bucket.slot)
            old++;
        if (old < earlier->length && earlier->buckets[old].slot == bucket.slot)
            bucket.count = number_less(bucket.count, earlier->buckets[old].count);
        if (bucket.count)
            later->buckets[kept++] = bucket;
        left = number_add(left, bucket.count);
    }
    later->length = kept;
    return left;
}

/* A record that was set since is exact. Unbucketed calls may lie anywhere, so they leave the old bounds. */
static void find_extremes(struct figures *later, const struct figures *earlier)
{
    const struct histogram *histogram = &later->histogram;
    double least_ns = later->min_ns, most_ns = later->finished.max_ns;
    if (later->finished.count < 2) {
        later->min_ns = later->finished.max_ns = later->finished.sum_ns;
        return;
    }
    if (later->unbucketed || !earlier->finished.count)
        return;
    double mean_ns = moments_mean(&later->finished);
    if (subtract_ns(earlier->min_ns, least_ns) <= 0)
        later->min_ns = fmax(fmin(histogram_bucket_ns(histogram->buckets), mean_ns), least_ns);
    if (subtract_ns(most_ns, earlier->finished.max_ns) <= 0)
        later->finished.max_ns =
            fmin(fmax(histogram_bucket_ns(&histogram->buckets[histogram->length - 1]), mean_ns), most_ns);
}

/* A wait is noted whole when it ends, so one that spans the earlier reading is cut to the time since. */
static void subtract_off_cpu(struct off_cpu *off, const struct off_cpu *old, double whole_ns)
{
    off->waits = number_less(off->waits, old->waits);
    off->blocked_ns = fmin(subtract_ns(off->blocked_ns, old->blocked_ns), whole_ns);
    off->event_ns = fmin(subtract_ns(off->event_ns, old->event_ns), off->blocked_ns);
    off->preempted_ns = fmin(subtract_ns(off->preempted_ns, old->preempted_ns), whole_ns - off->blocked_ns);
    off->unseen_ns = fmin(off->unseen_ns, whole_ns - off->blocked_ns - off->preempted_ns);
}

bool subtract_figures(struct figures *later, const struct figures *earlier)
{
    bool is_part = earlier->calls <= later->calls && earlier->finished.count <= later->finished.count;
    /* CYGPROF_SLOWER_THAN may have taken back a call that was open. */
    uint64_t begun = earlier->calls < later->calls ? earlier->calls : later->calls;
    uint64_t over = number_add(earlier->finished.count, earlier->untimed);
    later->carried = (double)number_less(begun, over) - (double)number_less(over, begun);
    later->calls -= begun;
    later->untimed = number_less(later->untimed, earlier->untimed);
    later->total_ns = subtract_ns(later->total_ns, earlier->total_ns);
    later->self_ns = subtract_ns(later->self_ns, earlier->self_ns);
    later->overhead_ns = subtract_ns(later->overhead_ns, earlier->overhead_ns);
    if (later->overhead_ns > later->total_ns)
        later->overhead_ns = later->total_ns;

    subtract_off_cpu(&later->self_off, &earlier->self_off, later->self_ns);
    subtract_off_cpu(&later->total_off, &earlier->total_off, later->total_ns);
    events_subtract(later->events, earlier->events);

    struct moments *finished = &later->finished;
    later->unbucketed = number_less(later->unbucketed, earlier->unbucketed);
    finished->count =
        number_add(subtract_histogram(&later->histogram, &earlier->histogram), later->unbucketed);
    finished->sum_ns = finished->count ? subtract_ns(finished->sum_ns, earlier->finished.sum_ns) : 0;
    finished->squares = finished->count ? subtract_ns(finished->squares, earlier->finished.squares) : 0;
    find_extremes(later, earlier);
    return is_part;
}

static void retime_off_cpu(struct off_cpu *off, double ratio)
{
    *off = (struct off_cpu){off->blocked_ns * ratio, off->event_ns * ratio, off->preempted_ns * ratio,
                            off->waits, off->unseen_ns * ratio};
}

void subtract_retime(struct figures *figures, double from_tick_ns, double to_tick_ns)
{
    double ratio = to_tick_ns / from_tick_ns;
    figures->total_ns *= ratio;
    figures->self_ns *= ratio;
    figures->overhead_ns *= ratio;
    retime_off_cpu(&figures->self_off, ratio);
    retime_off_cpu(&figures->total_off, ratio);
    figures->min_ns *= ratio;
    figures->finished.sum_ns *= ratio;
    figures->finished.max_ns *= ratio;
    figures->finished.squares *= ratio * ratio;

    /* A bucket is far narrower than the dump's slot whose middle it holds, so it tells which that was. */
    struct histogram moved = {0};
    for (unsigned i = 0; i < figures->histogram.length; i++) {
        const struct histogram_bucket *bucket = &figures->histogram.buckets[i];
        unsigned slot = slot_of(number_round(histogram_bucket_ns(bucket) / from_tick_ns));
        double middle_ticks = (double)slot_floor(slot) + (double)(slot_width(slot) - 1) / 2;
        histogram_add(&moved, middle_ticks * to_tick_ns, bucket->count);
    }
    histogram_clear(&figures->histogram);
    figures->histogram = moved;
}
