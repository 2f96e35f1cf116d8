#include "symbolizer/model/series.h"

#include <math.h>

#include "symbolizer/base/arrays.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"

/* Less than a tick, and more than rounding can make of one. */
static const double SAME_INSTANT_NS = 0.1;

void series_clear(void *series)
{
    g_clear_pointer(&((struct series *)series)->recent, g_array_unref);
    g_clear_pointer(&((struct series *)series)->history, g_array_unref);
}

static int by_start(const void *a, const void *b)
{
    return NUMBER_ORDER(((const struct stretch *)a)->first_ns, ((const struct stretch *)b)->first_ns);
}

void stretches_sort(GArray *stretches)
{
    g_array_sort(stretches, by_start);
}

static void delay(GArray *stretches, unsigned from, double ns)
{
    for (unsigned i = from; stretches && i < stretches->len; i++) {
        stretches_at(stretches, i)->first_ns += ns;
        stretches_at(stretches, i)->last_ns += ns;
    }
}

static void keep_latest(GArray *stretches, uint64_t count)
{
    if (stretches->len > count)
        g_array_remove_range(stretches, 0, stretches->len - (unsigned)count);
}

void series_merge(struct series *into, const struct series *from, double later_ns)
{
    into->function = from->function;
    into->recent = into->recent ? into->recent : ARRAY_NEW(stretch, NULL);
    into->ignored = number_add(into->ignored, from->ignored);
    if (!from->count)
        return;
    into->min = !into->count || isnan(from->min) || from->min < into->min ? from->min : into->min;
    into->max = !into->count || isnan(from->max) || from->max > into->max ? from->max : into->max;
    into->sum += from->sum;
    into->count = number_add(into->count, from->count);
    unsigned own = into->recent->len;
    delay(g_array_append_vals(into->recent, from->recent->data, from->recent->len), own, later_ns);
    stretches_sort(into->recent);
    keep_latest(into->recent, DUMP_COUNTER_RECENT);
}

/* The greatest value after `cut_ns`; or with a `sign` of -1, the least. A stretch that lies across the cut
 * does not say on which side its own was. */
static double extreme_after(const struct series *series, double cut_ns, double sign)
{
    double sure = -INFINITY, possible = -INFINITY;
    for (unsigned i = 0; i < series->recent->len; i++)
        sure = fmax(sure, sign * stretches_at(series->recent, i)->sum);
    if (series->recent->len == series->count)
        return sign * sure;
    for (unsigned i = 0; series->history && i < series->history->len; i++) {
        const struct stretch *stretch = stretches_at(series->history, i);
        double value = sign > 0 ? stretch->max : -stretch->min;
        sure = stretch->first_ns > cut_ns ? fmax(sure, value) : sure;
        possible = stretch->last_ns > cut_ns ? fmax(possible, value) : possible;
    }
    return sure == possible ? sign * sure : NAN;
}

static void subtract_values(struct series *series, const struct series *earlier, double cut_ns)
{
    series->count = number_less(series->count, earlier->count);
    series->sum = series->count ? series->sum - earlier->sum : 0;
    keep_latest(series->recent, series->count);
    /* The difference of two long sums has lost its last digits. */
    if (series->count && series->recent->len == series->count)
        series->sum = series_rolling_mean(series) * (double)series->count;
    series->min = series->min < earlier->min ? series->min : extreme_after(series, cut_ns, -1);
    series->max = series->max > earlier->max ? series->max : extreme_after(series, cut_ns, 1);
    unsigned kept = 0;
    for (unsigned i = 0; series->history && i < series->history->len; i++)
        if (stretches_at(series->history, i)->first_ns > cut_ns)
            *stretches_at(series->history, kept++) = *stretches_at(series->history, i);
    if (series->history)
        g_array_set_size(series->history, kept);
}

void series_subtract(struct series *series, const struct series *earlier, double ratio, double before_ns)
{
    series->ignored = number_less(series->ignored, earlier ? earlier->ignored : 0);
    if (earlier && earlier->recent->len) {
        double latest_ns = stretches_at(earlier->recent, earlier->recent->len - 1)->last_ns;
        subtract_values(series, earlier, latest_ns * ratio + SAME_INSTANT_NS);
    }
    delay(series->recent, 0, -before_ns);
    delay(series->history, 0, -before_ns);
}

void series_list_merge(GArray *into, GHashTable *index, const GArray *from, double later_ns)
{
    FOR_EACH_ROW (const struct series, series, from) {
        unsigned row = pairs_row(index, into, (uintptr_t)series->function);
        series_merge(&g_array_index(into, struct series, row), series, later_ns);
    }
}

void series_list_subtract(GArray *list, const GArray *earlier, double ratio, double before_ns)
{
    g_autoptr(GHashTable) by_function = g_hash_table_new(NULL, NULL);
    FOR_EACH_ROW (struct series, old, earlier)
        g_hash_table_insert(by_function, old->function, old);
    FOR_EACH_ROW (struct series, series, list)
        series_subtract(series, g_hash_table_lookup(by_function, series->function), ratio, before_ns);
}

double series_last(const struct series *series)
{
    return series->recent->len ? stretches_at(series->recent, series->recent->len - 1)->sum : NAN;
}

/* Rounding can take the mean of equal values past them. */
static double within_range(const struct series *series, double mean)
{
    return fmin(fmax(mean, series->min), series->max);
}

double series_mean(const struct series *series)
{
    return series->count ? within_range(series, series->sum / (double)series->count) : NAN;
}

double series_rolling_mean(const struct series *series)
{
    double sum = 0;
    for (unsigned i = 0; i < series->recent->len; i++)
        sum += stretches_at(series->recent, i)->sum;
    return series->recent->len ? within_range(series, sum / series->recent->len) : NAN;
}
