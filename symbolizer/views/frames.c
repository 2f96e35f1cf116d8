/* A row for each name of frames, with its worst frames and single times; and apart from them the GPU zones.
 */
#include "symbolizer/views/frames.h"

#include <json.h>
#include <math.h>

#include "symbolizer/analysis/worst.h"
#include "symbolizer/base/numbers.h"

enum { SUMMARY_NAME_WIDTH = 80 };

static const enum column_id FIELDS[] = {
    COLUMN_NAME,    COLUMN_FRAMES,   COLUMN_TOTAL,   COLUMNS_OF_DISTRIBUTION, COLUMN_WORST_FRAME,
    COLUMN_CPU_P50, COLUMN_CPU_P99,  COLUMN_GPU_P50, COLUMN_GPU_P99,          COLUMN_BLOCKED_P50,
    COLUMN_BOUND,   COLUMN_GPU_ZONE, COLUMN_END};

static const enum column_id WORST_FIELDS[] = {COLUMN_PID,      COLUMN_TID,       COLUMN_THREAD,  COLUMN_START,
                                              COLUMN_DURATION, COLUMN_P50,       COLUMN_CULPRIT, COLUMN_CAUSE,
                                              COLUMN_BLOCKED,  COLUMN_PREEMPTED, COLUMN_FAULTS,  COLUMN_END};

static const enum column_id ZONE_FIELDS[] = {
    COLUMNS_OF_EDGE, COLUMN_CALLS,      COLUMN_TOTAL,     COLUMN_SELF, COLUMNS_OF_DISTRIBUTION,
    COLUMN_VERTICES, COLUMN_PRIMITIVES, COLUMN_FRAGMENTS, COLUMN_END};

static GArray *frame_rows(const struct report *report)
{
    GArray *rows = rows_new();
    for (unsigned i = 0; i < report->profile->frame_sets->len; i++) {
        const struct frame_set *set = report->profile->frame_sets->pdata[i];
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
    for (unsigned i = 0; i < report->profile->gpu_zones->len; i++) {
        const struct gpu_zone *zone = report->profile->gpu_zones->pdata[i];
        struct row row = {
            .function = zone->function, .parent = zone->parent, .figures = &zone->figures, .gpu_zone = zone};
        if (query_chooses(report->query, zone->parent, zone->function))
            g_array_append_val(rows, row);
    }
    rows_sort(rows, COLUMN_SELF);
    return rows;
}

static void add_ns(json_object *object, const char *key, double ns)
{
    json_object_object_add(object, key, isnan(ns) ? NULL : json_object_new_uint64(number_round(ns)));
}

/* `time` may be NULL. */
static void add_sides(json_object *object, const struct frame_time *time)
{
    add_ns(object, "cpu_ns", time ? time->cpu_ns : NAN);
    add_ns(object, "gpu_ns", time ? time->gpu_ns : NAN);
    json_object_object_add(object, "gpu_zone",
                           time && time->gpu_zone ? json_object_new_string(time->gpu_zone->symbol.name)
                                                  : NULL);
}

static json_object *of_time(const struct frame_time *time)
{
    json_object *object = json_object_new_object();
    json_object_object_add(object, "number", json_object_new_uint64(time->number));
    json_object_object_add(object, "pid", json_object_new_uint64(time->process->pid));
    json_object_object_add(object, "tid", json_object_new_uint64(time->tid));
    add_ns(object, "start_ns", time->start_ns);
    add_ns(object, "duration_ns", time->ns);
    add_sides(object, time);
    return object;
}

static json_object *of_worst(const struct frame_set *set, const struct verdict *verdict)
{
    json_object *object =
        view_json_row(&VIEW_SLOW, WORST_FIELDS, &(struct row){.function = set->function, .verdict = verdict});
    g_autofree char *words = worst_words(set, verdict, SUMMARY_NAME_WIDTH);
    json_object_object_del(object, "stack");
    json_object_object_add(object, "summary", json_object_new_string(words));
    json_object_object_add(object, "number", json_object_new_uint64(verdict->call->number));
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
    json_object_object_add(object, "worst", worst);
    json_object_object_add(object, "times", times);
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
    .annex = &VIEW_GPU_ZONES,
};
