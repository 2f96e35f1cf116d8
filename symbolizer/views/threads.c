/* Each thread: all its calls, or with --function or --parent, the chosen ones. */

#include "symbolizer/base/text.h"
#include "symbolizer/views/sections.h"
#include "symbolizer/views/style.h"
#include "symbolizer/views/table.h"

static const enum column_id FIELDS[] = {COLUMN_PID,
                                        COLUMN_PROCESS,
                                        COLUMN_TID,
                                        COLUMN_THREAD,
                                        COLUMN_TENANTS,
                                        COLUMNS_OF_CALLS,
                                        COLUMNS_OF_DISTRIBUTION,
                                        COLUMN_PARTIAL,
                                        COLUMN_BUSIEST,
                                        COLUMN_STACK,
                                        COLUMN_ESTIMATED,
                                        COLUMN_TITLE,
                                        COLUMN_END};

static const struct shown_column SHOWN[] = {
    {COLUMN_TOTAL_SHARE, 1}, {COLUMN_TOTAL, 0},  {COLUMN_PID, 2},     {COLUMN_PROCESS_SHOWN, 4},
    {COLUMN_TID, 0},         {COLUMN_THREAD, 0}, {COLUMN_TENANTS, 2}, {COLUMN_CALLS, 1},
    {COLUMN_P50, 1},         {COLUMN_P99, 1},    {COLUMN_MAX, 2},     {COLUMN_BUSIEST, 2},
    {COLUMN_END, 0}};

/* Where processes have titles, those say more than the threads' names do. */
static const struct shown_column SHOWN_WITH_TITLES[] = {
    {COLUMN_TOTAL_SHARE, 1}, {COLUMN_TOTAL, 0},  {COLUMN_PID, 4},     {COLUMN_PROCESS_SHOWN, 0},
    {COLUMN_TID, 0},         {COLUMN_THREAD, 2}, {COLUMN_TENANTS, 2}, {COLUMN_CALLS, 1},
    {COLUMN_P50, 1},         {COLUMN_P99, 1},    {COLUMN_MAX, 2},     {COLUMN_BUSIEST, 3},
    {COLUMN_END, 0}};

static GArray *thread_rows(const struct report *report)
{
    const GPtrArray *threads = report->profile->threads;
    double all_ns = 0;
    FOR_EACH (const struct thread, thread, threads)
        all_ns += thread->figures.total_ns;
    GArray *rows = rows_new();
    FOR_EACH (const struct thread, thread, threads) {
        struct row row = {.thread = thread,
                          .figures = &thread->figures,
                          .share = thread->figures.total_ns / MAX(all_ns, 1)};
        if (!figures_are_empty(&thread->figures))
            g_array_append_val(rows, row);
    }
    rows_sort(rows, report->sort);
    return rows;
}

static void write_threads(GString *out, const struct report *report, GArray *rows, int lines)
{
    g_autoptr(GString) stacks = g_string_new(NULL);
    stacks_write(stacks, report, MAX(lines / 2 - 2, 2));
    struct view view = *report->view;
    FOR_EACH_ROW (const struct row, row, rows)
        if (row->thread->process->title && !row->thread->is_pooled && report->profile->processes->len > 1)
            view.shown = SHOWN_WITH_TITLES;
    struct report chosen = *report;
    chosen.view = &view;
    table_write_view(out, &chosen, rows, lines - text_count_lines(stacks));
    g_string_append(out, stacks->str);
}

static void add_last_calls(json_object *object, const struct row *row)
{
    json_object *calls = json_object_new_array();
    for (unsigned i = 0; i < row->thread->last_call_count; i++) {
        const struct last_call *last = &row->thread->last_calls[i];
        json_object *call = json_object_new_object();
        json_put_text(call, "function", last->function->symbol.name);
        json_put_text(call, "parent", last->caller ? last->caller->symbol.name : NULL);
        json_put_ns(call, "ago_ns", last->ago_ns);
        json_object_array_add(calls, call);
    }
    json_put(object, "last_calls", calls);
}

const struct view VIEW_THREADS = {
    .name = "threads",
    .caption = "Threads",
    .fields = FIELDS,
    .shown = SHOWN,
    .default_sort = COLUMN_TOTAL,
    .rows = thread_rows,
    .text = write_threads,
    .add_to_json = add_last_calls,
};
