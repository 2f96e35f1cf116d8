#include "symbolizer/analysis/worst.h"
#include "symbolizer/export/html_data.h"
#include "symbolizer/views/frames.h"

/* A name's row has all its single frames, and is as large as a thousand others. */
enum { MOST_NAMES = 64, NAME_WIDTH = 60 };

static const enum column_id MEASURE_FIELDS[] = {COLUMN_CALLS, COLUMN_TOTAL, COLUMNS_OF_DISTRIBUTION,
                                                COLUMN_PARTIAL, COLUMN_END};

/* Processes that were merged may share a pid, but not their start too. */
static void put_place(json_object *object, const struct process *process, uint64_t number)
{
    html_put_ns(object, "process_start_ns", process->start_unix_ns);
    html_put_count(object, "number", number);
}

static json_object *of_times(struct html_writer *writer, const GArray *times)
{
    json_object *array = json_object_new_array();
    for (unsigned i = 0; i < times->len; i++) {
        const struct frame_time *time = frame_times_at(times, i);
        json_object *object = json_object_new_object();
        put_place(object, time->process, time->number);
        html_put_count(object, "pid", time->process->pid);
        html_put_count(object, "tid", time->tid);
        html_put_ns(object, "start_ns", time->start_ns);
        html_put_ns(object, "duration_ns", time->ns);
        html_put_ns(object, "cpu_ns", time->cpu_ns);
        html_put_ns(object, "gpu_ns", time->gpu_ns);
        html_put(object, "gpu_zone", html_link(writer, time->gpu_zone));
        html_put_ns(object, "gpu_zone_ns", time->gpu_zone_ns);
        json_object_array_add(array, object);
    }
    return array;
}

static json_object *of_worst(struct html_writer *writer, const struct frame_set *set)
{
    g_autoptr(GArray) verdicts = worst_frames(set);
    json_object *array = json_object_new_array();
    for (unsigned i = 0; i < verdicts->len; i++) {
        const struct verdict *verdict = &g_array_index(verdicts, struct verdict, i);
        g_autofree char *words = worst_words(set, verdict, NAME_WIDTH);
        json_object *object = html_verdict(writer, verdict, "frame");
        put_place(object, verdict->call->process, verdict->call->number);
        html_put_text(object, "summary", words);
        html_put_flag(object, "stands_out", worst_stands_out(verdict));
        json_object_array_add(array, object);
    }
    return array;
}

static json_object *of_measure(struct html_writer *writer, const struct figures *figures)
{
    return html_shape(writer, &(struct row){.figures = figures}, MEASURE_FIELDS);
}

static json_object *of_set(struct html_writer *writer, const struct frame_set *set)
{
    g_autofree char *words = frames_bound_words(set);
    json_object *object = html_link(writer, set->function);
    html_put(object, "whole", of_measure(writer, &set->frames));
    html_put(object, "cpu", of_measure(writer, &set->cpu));
    html_put(object, "blocked", of_measure(writer, &set->blocked));
    html_put(object, "gpu", of_measure(writer, &set->gpu));
    html_put_text(object, "bound", frame_bound_name(frames_bound(set)));
    html_put_text(object, "bound_words", words);
    html_put(object, "times", of_times(writer, set->times));
    html_put(object, "worst", of_worst(writer, set));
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
    html_write_view(writer, "gpu_zones", VIEW_FRAMES.annex, of_zone);
}
