#include "symbolizer/model/windows.h"

#include "symbolizer/base/numbers.h"

/* Processes that overlap in time may together span more than one does. */
enum { MOST_WINDOWS = 2 * DUMP_WINDOWS_MOST };

void window_clear(void *window)
{
    histogram_clear(&((struct window *)window)->histogram);
}

static struct window *window_at(const GArray *windows, unsigned index)
{
    return &g_array_index(windows, struct window, index);
}

static int earliest_first(const void *a, const void *b)
{
    return NUMBER_ORDER(((const struct window *)a)->step, ((const struct window *)b)->step);
}

static struct window *find(GArray **windows, uint64_t step, unsigned power)
{
    *windows = *windows ? *windows : ARRAY_NEW(window, window_clear);
    struct window blank = {.step = step >> power << power, .power = power};
    return array_find_or_insert(windows, &blank, sizeof blank, earliest_first, &(bool){false});
}

void windows_widen(GArray **windows, unsigned power)
{
    if (!*windows || !(*windows)->len || window_at(*windows, 0)->power >= power)
        return;
    g_autoptr(GArray) narrow = g_steal_pointer(windows);
    FOR_EACH_ROW (const struct window, window, narrow)
        histogram_merge(&find(windows, window->step, power)->histogram, &window->histogram);
}

void windows_add(GArray **windows, const struct window *window)
{
    unsigned power = window->power;
    if (*windows && (*windows)->len) {
        uint64_t first = MIN(window_at(*windows, 0)->step, window->step);
        uint64_t last = MAX(window_at(*windows, (*windows)->len - 1)->step, window->step);
        power = MAX(power, window_at(*windows, 0)->power);
        while ((last >> power) - (first >> power) >= MOST_WINDOWS)
            power++;
    }
    windows_widen(windows, power);
    histogram_merge(&find(windows, window->step, power)->histogram, &window->histogram);
}

void windows_merge(GArray **into, const GArray *from)
{
    FOR_EACH_ROW (const struct window, window, from)
        windows_add(into, window);
}

static unsigned slot_at(const struct histogram *histogram, unsigned index, double tick_ns)
{
    return slot_of(number_round(histogram_bucket_ns(&histogram->buckets[index]) / tick_ns)) >>
           DUMP_WINDOW_SLOT_SHIFT;
}

/* The duration that stands for one of the dump's slots differs from reading to reading. */
static void subtract(struct histogram *later, double tick_ns, const struct histogram *earlier,
                     double earlier_tick_ns)
{
    uint64_t old[DUMP_WINDOW_SLOTS] = {0};
    for (unsigned i = 0; i < earlier->length; i++)
        old[slot_at(earlier, i, earlier_tick_ns)] += earlier->buckets[i].count;
    unsigned left = 0;
    for (unsigned i = 0; i < later->length; i++) {
        uint64_t *count = &old[slot_at(later, i, tick_ns)], taken = MIN(*count, later->buckets[i].count);
        *count -= taken;
        later->buckets[i].count -= taken;
        if (later->buckets[i].count)
            later->buckets[left++] = later->buckets[i];
    }
    later->length = left;
}

void windows_subtract(GArray **later, double tick_ns, const GArray *earlier, double earlier_tick_ns)
{
    if (!*later || !(*later)->len)
        return;
    FOR_EACH_ROW (const struct window, old, earlier)
        subtract(&find(later, old->step, window_at(*later, 0)->power)->histogram, tick_ns, &old->histogram,
                 earlier_tick_ns);
    for (unsigned i = (*later)->len; i-- > 0;)
        if (!window_at(*later, i)->histogram.length)
            g_array_remove_index(*later, i);
}
