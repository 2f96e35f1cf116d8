#include "symbolizer/explain/worst_frames.h"
#include "symbolizer/export/html_data.h"
#include "symbolizer/views/sections.h"

/* A name's row has all its single frames, and is as large as a thousand others. */
enum { MOST_NAMES = 64, NAME_WIDTH = 60 };

static const enum column_id DURATION_FIELDS[] = {COLUMN_CALLS, COLUMN_TOTAL, COLUMNS_OF_DISTRIBUTION,
                                                 COLUMN_PARTIAL, COLUMN_END};

/* Processes that were merged may share a pid, but not their start too. */
static void put_place(json_object *object, const struct process *process, uint64_t number)
{
    json_put_ns(object, "process_start_ns", process->start_unix_ns);
    json_put_count(object, "number", number);
}

static json_object *of_times(struct html_writer *writer, const GArray *times)
{
    json_object *array = json_object_new_array();
    FOR_EACH_ROW (const struct frame_time, time, times) {
        json_object *object = json_object_new_object();
        put_place(object, time->process, time->number);
        json_put_count(object, "pid", time->process->pid);
        json_put_count(object, "tid", time->tid);
        json_put_ns(object, "start_ns", time->start_ns);
        json_put_ns(object, "duration_ns", time->ns);
        json_put_ns(object, "cpu_ns", time->cpu_ns);
        json_put_ns(object, "gpu_ns", time->gpu_ns);
        json_put(object, "gpu_zone", html_link(writer, time->gpu_zone));
        json_put_ns(object, "gpu_zone_ns", time->gpu_zone_ns);
        json_object_array_add(array, object);
    }
    return array;
}

static json_object *of_worst(struct html_writer *writer, const struct frame_set *set)
{
    g_autoptr(GArray) verdicts = worst_frames(set);
    json_object *array = json_object_new_array();
    FOR_EACH_ROW (const struct verdict, verdict, verdicts) {
        g_autofree char *words = worst_frame_sentence(set, verdict, NAME_WIDTH);
        json_object *object = html_verdict(writer, verdict, "frame");
        put_place(object, verdict->call->process, verdict->call->number);
        html_put_text(object, "summary", words);
        json_put_flag(object, "stands_out", worst_frame_stands_out(verdict));
        json_object_array_add(array, object);
    }
    return array;
}

static json_object *of_durations(struct html_writer *writer, const struct figures *figures)
{
    return html_shape(writer, &(struct row){.figures = figures}, DURATION_FIELDS);
}

static json_object *of_set(struct html_writer *writer, const struct frame_set *set)
{
    g_autofree char *words = frames_bound_words(set);
    json_object *object = html_link(writer, set->function);
    json_put(object, "whole", of_durations(writer, &set->frames));
    json_put(object, "cpu", of_durations(writer, &set->cpu));
    json_put(object, "blocked", of_durations(writer, &set->blocked));
    json_put(object, "gpu", of_durations(writer, &set->gpu));
    html_put_text(object, "bound", frame_bound_name(frames_bound(set)));
    html_put_text(object, "bound_words", words);
    json_put(object, "times", of_times(writer, set->times));
    json_put(object, "worst", of_worst(writer, set));
    return object;
}

static json_object *of_zone(struct html_writer *writer, const struct row *row)
{
    static const enum column_id fields[] = {
        COLUMNS_OF_LINK, COLUMN_CALLS,      COLUMN_TOTAL,     COLUMN_SELF, COLUMNS_OF_DISTRIBUTION,
        COLUMN_VERTICES, COLUMN_PRIMITIVES, COLUMN_FRAGMENTS, COLUMN_END};
    return html_shape(writer, row, fields);
}

void html_write_frames(struct html_writer *writer)
{
    struct report report = *writer->report;
    report.sort = COLUMN_TOTAL;
    g_autoptr(GArray) rows = VIEW_FRAMES.rows(&report);
    html_list_begin(writer, "frame_sets");
    for (unsigned i = 0, kept = html_keep_few(writer, "frame names", rows->len, MOST_NAMES); i < kept; i++)
        html_list_add(writer, of_set(writer, rows_at(rows, i)->frame_set));
    html_list_end(writer);
    html_write_view(writer, "gpu_zones", VIEW_FRAMES.appendix, of_zone);
}
