#include "symbolizer/export/chrome_counters.h"

#include "symbolizer/model/series.h"

static bool is_thinned(const GArray *history)
{
    for (unsigned i = 0; i < history->len; i++)
        if (stretches_at(history, i)->count > 1)
            return true;
    return false;
}

/* Viewers draw each argument as a track. A mean alone would hide the spikes. */
static json_object *args_of(const struct stretch *stretch, bool thinned)
{
    json_object *args = json_object_new_object();
    json_put(args, thinned ? "mean" : "value", json_object_new_double(stretch->sum / (double)stretch->count));
    if (thinned) {
        json_put(args, "min", json_object_new_double(stretch->min));
        json_put(args, "max", json_object_new_double(stretch->max));
    }
    return args;
}

static void write_series(struct tracks *tracks, const struct series *series)
{
    struct track track = {tracks_pid(tracks, series->process), 0};
    bool thinned = is_thinned(series->history);
    FOR_EACH_ROW (const struct stretch, stretch, series->history) {
        json_object *event = json_object_new_object();
        json_put_text(event, "ph", "C");
        json_put_text(event, "name", series->function->symbol.name);
        json_put(event, "args", args_of(stretch, thinned));
        tracks_event(tracks, track, tracks_start_ns(tracks, series->process) + tracks_ns(stretch->first_ns),
                     event);
    }
}

void chrome_write_counters(struct tracks *tracks, const struct report *report)
{
    bool met_pool = false;
    FOR_EACH_ROW (const struct series, series, report->profile->counter_tracks) {
        if (series->history)
            write_series(tracks, series);
        met_pool |= !series->history;
    }
    if (met_pool)
        report_warn(report,
                    "Some counters have no track: they have no value, or a merged dump has pooled them.");
}
