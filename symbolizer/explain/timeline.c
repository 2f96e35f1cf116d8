#include "symbolizer/explain/timeline.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/explain/tails.h"

/* Of a function's time, for it to be a wait for work. */
static const double MOST_IDLE = 0.1;

static void timeline_clear(void *timeline)
{
    g_clear_pointer(&((struct timeline *)timeline)->windows, g_array_unref);
}

static int costliest_first(const void *a, const void *b)
{
    const struct moments *one = &(*(const struct function *const *)a)->figures.finished;
    const struct moments *other = &(*(const struct function *const *)b)->figures.finished;
    return NUMBER_ORDER(other->sum_ns - other->max_ns, one->sum_ns - one->max_ns);
}

/* Those with the worst tails, and then those whose calls have taken longest. */
static GPtrArray *choose(const struct profile *profile, const struct query *query, unsigned most)
{
    bool is_named = query->function || query->parent;
    g_autofree bool *is_candidate = SCRATCH_NEW(bool, profile->functions->len);
    g_autoptr(GPtrArray) candidates = g_ptr_array_new();
    FOR_EACH (const struct edge, edge, profile->edges) {
        const struct figures *figures = &edge->function->figures;
        bool is_fit = is_named
                          ? query_chooses(query, edge->parent, edge->function) && edge->figures.finished.count
                          : figures->windows && figures->finished.count > 2 &&
                                figures->total_off.idle_ns <= MOST_IDLE * figures->total_ns;
        if (is_fit && !is_candidate[edge->function->id])
            g_ptr_array_add(candidates, edge->function);
        is_candidate[edge->function->id] |= is_fit;
    }
    g_ptr_array_sort(candidates, costliest_first);
    g_autoptr(GArray) tails = is_named ? NULL : tails_find_outermost(profile, query);
    for (unsigned i = tails ? tails->len : 0; i-- > 0;)
        if (g_ptr_array_remove(candidates, g_array_index(tails, struct tail, i).edge->function))
            g_ptr_array_insert(candidates, 0, g_array_index(tails, struct tail, i).edge->function);
    g_ptr_array_set_size(candidates, (int)(is_named ? candidates->len : MIN(candidates->len, most)));
    return g_steal_pointer(&candidates);
}

static double count_of(const struct histogram *histogram)
{
    double count = 0;
    for (unsigned i = 0; i < histogram->length; i++)
        count += (double)histogram->buckets[i].count;
    return count;
}

GArray *timelines_find(const struct profile *profile, const struct query *query, unsigned most)
{
    g_autoptr(GPtrArray) functions = choose(profile, query, most);
    g_autofree unsigned *numbers = SCRATCH_NEW(unsigned, profile->functions->len);
    g_autofree double *calls = SCRATCH_NEW(double, functions->len);
    GArray *timelines = ARRAY_NEW(timeline, timeline_clear);
    FOR_EACH (const struct function, function, functions)
        numbers[function->id] =
            g_array_append_vals(timelines, &(struct timeline){.function = function}, 1)->len;
    unsigned power = 0;
    FOR_EACH (const struct edge, edge, profile->edges) {
        unsigned number = numbers[edge->function->id];
        if (!number || !query_chooses(query, edge->parent, edge->function))
            continue;
        GArray **windows = &g_array_index(timelines, struct timeline, number - 1).windows;
        windows_merge(windows, edge->figures.windows);
        calls[number - 1] += (double)edge->figures.finished.count;
        power = *windows ? MAX(power, g_array_index(*windows, struct window, 0).power) : power;
    }
    for (unsigned i = 0; i < timelines->len; i++) {
        struct timeline *timeline = &g_array_index(timelines, struct timeline, i);
        windows_widen(&timeline->windows, power);
        FOR_EACH_ROW (const struct window, window, timeline->windows)
            timeline->known_share += count_of(&window->histogram) / fmax(calls[i], 1);
    }
    return timelines;
}

struct figures timeline_figures(const struct timeline *timeline, const struct window *window)
{
    const struct figures *whole = &timeline->function->figures;
    struct figures figures = {.histogram = window->histogram, .partial = timeline_is_partial(timeline)};
    figures_count_finished(&figures);
    figures.calls = figures.finished.count;
    figures.min_ns = fmax(histogram_at_rank(&figures.histogram, 1), whole->min_ns);
    figures.finished.max_ns =
        fmin(histogram_at_rank(&figures.histogram, figures.calls), whole->finished.max_ns);
    return figures;
}
