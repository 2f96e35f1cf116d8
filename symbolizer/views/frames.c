/* A row for each name of frames, with its worst frames and single times; and apart from them the GPU zones.
 */
#include "symbolizer/views/sections.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/explain/worst_frames.h"

enum { SUMMARY_NAME_WIDTH = 80 };

static const enum column_id FIELDS[] = {
    COLUMN_NAME,    COLUMN_FRAMES,   COLUMN_TOTAL,   COLUMNS_OF_DISTRIBUTION, COLUMN_WORST_FRAME,
    COLUMN_CPU_P50, COLUMN_CPU_P99,  COLUMN_GPU_P50, COLUMN_GPU_P99,          COLUMN_BLOCKED_P50,
    COLUMN_BOUND,   COLUMN_GPU_ZONE, COLUMN_END};

static const enum column_id WORST_FIELDS[] = {
    COLUMNS_OF_PLACE, COLUMN_START,     COLUMN_DURATION, COLUMN_USUAL, COLUMN_CULPRIT,   COLUMN_CAUSE,
    COLUMN_BLOCKED,   COLUMN_PREEMPTED, COLUMN_FAULTS,   COLUMN_OWN,   COLUMN_CALL_TIME, COLUMN_END};

static const enum column_id ZONE_FIELDS[] = {
    COLUMNS_OF_EDGE, COLUMN_CALLS,      COLUMN_TOTAL,     COLUMN_SELF, COLUMNS_OF_DISTRIBUTION,
    COLUMN_VERTICES, COLUMN_PRIMITIVES, COLUMN_FRAGMENTS, COLUMN_END};

static GArray *frame_rows(const struct report *report)
{
    GArray *rows = rows_new();
    FOR_EACH (const struct frame_set, set, report->profile->frame_sets) {
        struct row row = {.function = set->function, .figures = &set->frames, .frame_set = set};
        if (set->frames.calls && query_chooses(report->query, NULL, set->function))
            g_array_append_val(rows, row);
    }
    rows_sort(rows, report->sort);
    return rows;
}

static GArray *zone_rows(const struct report *report)
{
    GArray *rows = rows_new();
    FOR_EACH (const struct gpu_zone, zone, report->profile->gpu_zones) {
        struct row row = {
            .function = zone->function, .parent = zone->parent, .figures = &zone->figures, .gpu_zone = zone};
        if (query_chooses(report->query, zone->parent, zone->function))
            g_array_append_val(rows, row);
    }
    rows_sort(rows, COLUMN_SELF);
    return rows;
}

/* `time` may be NULL. */
static void add_sides(json_object *object, const struct frame_time *time)
{
    json_put_ns(object, "cpu_ns", time ? time->cpu_ns : NAN);
    json_put_ns(object, "gpu_ns", time ? time->gpu_ns : NAN);
    json_put_text(object, "gpu_zone", time && time->gpu_zone ? time->gpu_zone->symbol.name : NULL);
}

static json_object *of_time(const struct frame_time *time)
{
    json_object *object = json_object_new_object();
    json_put_count(object, "number", time->number);
    json_put_count(object, "pid", time->process->pid);
    json_put_count(object, "tid", time->tid);
    json_put_ns(object, "start_ns", time->start_ns);
    json_put_text(object, "time", number_time(time->process->start_unix_ns + time->start_ns).text);
    json_put_ns(object, "duration_ns", time->ns);
    add_sides(object, time);
    return object;
}

static json_object *of_worst(const struct frame_set *set, const struct verdict *verdict)
{
    json_object *object =
        view_json_row(&VIEW_SLOW, WORST_FIELDS, &(struct row){.function = set->function, .verdict = verdict});
    g_autofree char *words = worst_frame_sentence(set, verdict, SUMMARY_NAME_WIDTH);
    json_object_object_del(object, "stack");
    json_put_text(object, "summary", words);
    json_put_count(object, "number", verdict->call->number);
    add_sides(object, frames_time_of(set, verdict->call));
    return object;
}

static void add_lists(json_object *object, const struct row *row)
{
    const struct frame_set *set = row->frame_set;
    json_object *worst = json_object_new_array(), *times = json_object_new_array();
    g_autoptr(GArray) verdicts = worst_frames(set);
    for (unsigned i = 0; i < verdicts->len; i++)
        json_object_array_add(worst, of_worst(set, &g_array_index(verdicts, struct verdict, i)));
    for (unsigned i = 0; i < set->times->len; i++)
        json_object_array_add(times, of_time(frame_times_at(set->times, i)));
    json_put(object, "worst", worst);
    json_put(object, "times", times);
}

static const struct view VIEW_GPU_ZONES = {.name = "gpu_zones", .fields = ZONE_FIELDS, .rows = zone_rows};

const struct view VIEW_FRAMES = {
    .name = "frames",
    .caption = "Frames",
    .fields = FIELDS,
    .default_sort = COLUMN_TOTAL,
    .needs_paths = true,
    .rows = frame_rows,
    .text = frames_write_text,
    .has_text_without_rows = true,
    .add_to_json = add_lists,
    .appendix = &VIEW_GPU_ZONES,
};
