/* The library's own pauses. It takes them off its clock, so they are in no call's duration; but the program
 * waits for them, so its own users may see a higher percentile than the report does. */
#include "symbolizer/views/sections.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/symbols/names.h"

/* With fewer calls, a percentile is more a matter of chance than of the pauses. */
enum { LEAST_CALLS = 100, NAME_WIDTH = 40 };
static const double NOTABLE_RISE = 0.1;

static double count_from(const struct figures *figures, double least_ns)
{
    double count = 0;
    for (unsigned i = 0; i < figures->histogram.length && figures->finished.max_ns >= least_ns; i++)
        if (histogram_bucket_ns(&figures->histogram.buckets[i]) >= least_ns)
            count += (double)figures->histogram.buckets[i].count;
    return count;
}

/* The percentile rises by a tenth once all the calls from its rank up are that much above it. Each that is
 * not there yet needs a pause of that tenth at most.
 *
 * The dump does not say which calls were paused. Pauses happen in hooks, so these calls are held to have had
 * their share by hooks, or by time if that is more. */
static bool could_raise(const struct profile *profile, const struct figures *figures, unsigned per_mille,
                        double all_ns)
{
    double ns = figures_supported_percentile(figures, per_mille), calls = (double)figures->finished.count;
    if (!(ns > 0) || calls < LEAST_CALLS || figures->estimate.durations)
        return false;
    double lacking =
        calls - ceil(calls * per_mille / 1000) + 1 - count_from(figures, (1 + NOTABLE_RISE) * ns);
    double share = fmin(
        fmax(figures->overhead_ns / fmax(cost_hooks_ns(&profile->cost), 1), figures->total_ns / all_ns), 1);
    return round(share * count_from(&profile->pauses, NOTABLE_RISE * ns)) >= fmax(lacking, 1);
}

char *pauses_note(const struct profile *profile, const struct view *view, const GArray *rows)
{
    static const struct shown_column usual[] = {
        {COLUMN_P50, 0}, {COLUMN_P90, 0}, {COLUMN_P99, 0}, {COLUMN_END, 0}};
    const struct moments *pauses = &profile->pauses.finished;
    double all_ns = fmax(profile_self_ns(profile), 1);
    FOR_EACH_ROW (const struct row, row, pauses->count ? rows : NULL)
        for (const struct shown_column *shown = view->shown ? view->shown : usual; shown->id; shown++) {
            const struct column *column = column_get(shown->id);
            if (!column->per_mille || !cell_shown(row, shown->id).known ||
                !could_raise(profile, row->figures, column->per_mille, all_ns))
                continue;
            g_autofree char *name =
                name_shorten(row->function ? row->function->symbol.name : row->thread->name, NAME_WIDTH);
            return g_strdup_printf("cygprof paused the program %s time%s, for %s in all and %s at most. That "
                                   "is in no duration here, so the real %s of %s may be higher.",
                                   number_count(pauses->count).text, number_plural(pauses->count),
                                   number_duration(pauses->sum_ns).text, number_duration(pauses->max_ns).text,
                                   column->title, name);
        }
    return NULL;
}

json_object *pauses_json(const struct figures *pauses)
{
    if (!pauses)
        return NULL;
    json_object *object = json_object_new_object();
    json_put_count(object, "count", pauses->finished.count);
    json_put_ns(object, "sum_ns", pauses->finished.sum_ns);
    json_put_ns(object, "longest_ns", pauses->finished.max_ns);
    return object;
}
