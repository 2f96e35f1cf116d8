/* What tails are made of, what held work up, and when calls were slow. */
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/explain/makeup.h"
#include "symbolizer/explain/tails.h"
#include "symbolizer/explain/timeline.h"
#include "symbolizer/export/html_data.h"

/* A timeline has a histogram for each window, so it is as large as some tens of other rows. */
enum { MOST_TIMELINES = 500, NAME_WIDTH = 60 };

/* These are as in the text report. As shares, they also bound the number of parts and of waits. */
static const double LEAST_PART = 0.02, LEAST_WAIT = 0.02, LEAST_WAIT_NS = 1e6;

json_object *html_wait_subject(struct html_writer *writer, const struct wait_subject *subject)
{
    if (!subject->call)
        return NULL;
    json_object *object = json_object_new_object();
    html_put_text(object, "call", subject->call);
    html_put_text(object, "object", subject->object);
    html_put_text(object, "holder_thread", subject->holder_thread);
    json_put(object, "holder", html_link(writer, subject->holder));
    return object;
}

static json_object *of_part(struct html_writer *writer, const struct makeup_part *part)
{
    g_autofree char *words = makeup_part_words(part, NAME_WIDTH);
    json_object *object = json_object_new_object();
    html_put_text(object, "cause", cause_name(part->cause, part->wait.kind == DUMP_WAIT_QUEUE));
    html_put_text(object, "summary", words);
    json_put(object, "culprit", html_link(writer, part->culprit));
    json_put(object, "holder", html_link(writer, part->wait.holder));
    json_put_rounded(object, "calls_share", part->calls_share);
    json_put_rounded(object, "time_share", part->time_share);
    return object;
}

static json_object *of_makeup(struct html_writer *writer, const struct row *row)
{
    static const enum column_id fields[] = {COLUMNS_OF_LINK, COLUMN_P50,      COLUMN_P99,
                                            COLUMN_PARTIAL,  COLUMN_EXAMINED, COLUMN_END};
    json_object *object = html_cells(writer, row, fields), *parts = json_object_new_array();
    FOR_EACH_ROW (const struct makeup_part, part, row->makeup->parts)
        if (fmax(part->calls_share, part->time_share) >= LEAST_PART)
            json_object_array_add(parts, of_part(writer, part));
    html_put_marks(object, row->figures);
    json_put_flag(object, "leads", row->excess_ns > 0);
    json_put(object, "parts", parts);
    return object;
}

static void makeup_row_clear(void *row)
{
    struct makeup *makeup = (struct makeup *)((struct row *)row)->makeup;
    makeup_clear(makeup);
    g_free(makeup);
}

static void add_makeup(GArray *rows, const struct edge *edge, double excess_ns)
{
    struct makeup makeup = makeup_of(&edge->figures);
    if (!makeup.examined) {
        makeup_clear(&makeup);
        return;
    }
    struct row row = row_of_edge(edge);
    row.excess_ns = excess_ns;
    row.makeup = g_memdup2(&makeup, sizeof makeup);
    rows_add(rows, row);
}

/* Every edge whose tail was examined. The worst come first, and only they have an excess. */
static GArray *makeup_rows(const struct report *report)
{
    g_autoptr(GArray) worst = tails_find_outermost(report->profile, report->query);
    g_autofree bool *is_worst = SCRATCH_NEW(bool, report->profile->edges->len);
    GArray *others = rows_new(), *rows = rows_new();
    g_array_set_clear_func(rows, makeup_row_clear);
    FOR_EACH_ROW (const struct tail, tail, worst) {
        add_makeup(rows, tail->edge, tail->excess_ns);
        is_worst[tail->edge->id] = true;
    }
    FOR_EACH (const struct edge, edge, report->profile->edges)
        if (!is_worst[edge->id] && edge->figures.tail &&
            query_chooses(report->query, edge->parent, edge->function))
            add_makeup(others, edge, 0);
    rows_sort(others, COLUMN_TOTAL);
    g_array_append_vals(rows, others->data, others->len);
    g_array_unref(others);
    return rows;
}

static json_object *of_holdup(struct html_writer *writer, const struct row *row)
{
    static const enum column_id fields[] = {COLUMN_FUNCTION_ID, COLUMN_WAITED, COLUMN_WAITS,
                                            COLUMN_LONGEST_WAIT, COLUMN_END};
    json_object *object = html_cells(writer, row, fields);
    json_put(object, "wait", html_wait_subject(writer, &row->waited->subject));
    return object;
}

static GArray *holdup_rows(const struct html_writer *writer)
{
    GArray *rows = VIEW_WAITS.rows(writer->report);
    rows_sort(rows, COLUMN_WAITED);
    for (unsigned i = 0; i < rows->len; i++)
        if (rows_at(rows, i)->waited->ns < fmax(LEAST_WAIT * writer->work_ns, LEAST_WAIT_NS))
            g_array_set_size(rows, i);
    return rows;
}

static json_object *of_timeline(struct html_writer *writer, const struct timeline *timeline)
{
    static const enum column_id fields[] = {COLUMN_CALLS, COLUMN_MIN, COLUMN_P50,
                                            COLUMN_P99,   COLUMN_MAX, COLUMN_END};
    json_object *object = html_link(writer, timeline->function), *windows = json_object_new_array();
    FOR_EACH_ROW (const struct window, window, timeline->windows) {
        struct figures figures = timeline_figures(timeline, window);
        json_object *one = html_cells(writer, &(struct row){.figures = &figures}, fields);
        json_put_count(one, "start_ms", window_start_unix_ns(window) / 1000000);
        json_put(one, "histogram", html_histogram(&figures));
        json_object_array_add(windows, one);
    }
    json_put_rounded(object, "known_share", timeline->known_share);
    json_put_flag(object, "partial", timeline_is_partial(timeline));
    json_put_count(object, "window_ms",
                   number_round(window_ns(&g_array_index(timeline->windows, struct window, 0)) / 1e6));
    json_put(object, "windows", windows);
    return object;
}

static void write_timelines(struct html_writer *writer)
{
    g_autoptr(GArray) all = timelines_find(writer->report->profile, writer->report->query, G_MAXINT);
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    FOR_EACH_ROW (struct timeline, timeline, all)
        if (timeline->windows && timeline->windows->len)
            g_ptr_array_add(known, timeline);
    html_list_begin(writer, "timelines");
    for (unsigned i = 0, kept = html_keep_few(writer, "heat maps", known->len, MOST_TIMELINES); i < kept; i++)
        html_list_add(writer, of_timeline(writer, known->pdata[i]));
    html_list_end(writer);
}

void html_write_tails(struct html_writer *writer)
{
    html_write_list(writer, "examined_tails", makeup_rows(writer->report), of_makeup);
    html_write_list(writer, "holdups", holdup_rows(writer), of_holdup);
    write_timelines(writer);
}
