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
    json_object_object_add(args, thinned ? "mean" : "value",
                           json_object_new_double(stretch->sum / (double)stretch->count));
    if (thinned) {
        json_object_object_add(args, "min", json_object_new_double(stretch->min));
        json_object_object_add(args, "max", json_object_new_double(stretch->max));
    }
    return args;
}

static void write_series(struct tracks *tracks, const struct series *series)
{
    struct track track = {tracks_pid(tracks, series->process), 0};
    bool thinned = is_thinned(series->history);
    for (unsigned i = 0; i < series->history->len; i++) {
        const struct stretch *stretch = stretches_at(series->history, i);
        json_object *event = json_object_new_object();
        json_object_object_add(event, "ph", json_object_new_string("C"));
        json_object_object_add(event, "name", json_object_new_string(series->function->symbol.name));
        json_object_object_add(event, "args", args_of(stretch, thinned));
        tracks_event(tracks, track, tracks_start_ns(tracks, series->process) + tracks_ns(stretch->first_ns),
                     event);
    }
}

void chrome_write_counters(struct tracks *tracks, const struct report *report)
{
    bool met_pool = false;
    for (unsigned i = 0; i < report->profile->counter_tracks->len; i++) {
        const struct series *series = series_at(report->profile->counter_tracks, i);
        if (series->history)
            write_series(tracks, series);
        met_pool |= !series->history;
    }
    if (met_pool)
        report_warn(report,
                    "Some counters have no track: they have no value, or a merged dump has pooled them.");
}
