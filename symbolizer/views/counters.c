/* Each CYGPROF_COUNTER, over all threads and processes. */
#include "symbolizer/model/series.h"
#include "symbolizer/views/style.h"
#include "symbolizer/views/table.h"

static const enum column_id FIELDS[] = {COLUMN_COUNTER,      COLUMN_VALUES,    COLUMN_LAST_VALUE,
                                        COLUMN_MIN_VALUE,    COLUMN_MAX_VALUE, COLUMN_MEAN_VALUE,
                                        COLUMN_ROLLING_MEAN, COLUMN_IGNORED,   COLUMN_END};

static const struct shown_column SHOWN[] = {
    {COLUMN_COUNTER, 0},   {COLUMN_VALUES, 2},     {COLUMN_LAST_VALUE, 0},   {COLUMN_MIN_VALUE, 0},
    {COLUMN_MAX_VALUE, 0}, {COLUMN_MEAN_VALUE, 0}, {COLUMN_ROLLING_MEAN, 1}, {COLUMN_END, 0}};

static GArray *counter_rows(const struct report *report)
{
    GArray *rows = rows_new();
    FOR_EACH_ROW (const struct series, series, report->profile->counters)
        if ((series->count || series->ignored) &&
            (!report->query->function || (series->function->marks & MARK_FUNCTION)))
            g_array_append_vals(rows, &(struct row){.series = series}, 1);
    rows_sort(rows, report->sort);
    return rows;
}

static void write_counters(GString *out, const struct report *report, GArray *rows, int lines)
{
    const struct query *query = report->query;
    if (rows->len == 0) {
        style_line(
            out, &report->screen, STYLE_PLAIN, "%s",
            query->function && report->profile->counters->len
                ? "No counters match: --function goes by their name."
                : "No counters to show. To record one, put CYGPROF_COUNTER(\"name\", value) in the program.");
        return;
    }
    table_write_view(out, report, rows, lines - 2);
    style_line(out, &report->screen, STYLE_FAINT, "The rolling mean is of the last %d values.%s",
               DUMP_COUNTER_RECENT,
               query->thread || query->under || query->parent ? " Counters are of whole processes." : "");
    double ignored = 0;
    for (unsigned i = 0; i < rows->len; i++)
        ignored += (double)rows_at(rows, i)->series->ignored;
    if (ignored > 0)
        style_line(out, &report->screen, STYLE_NOTICE, "Left out as NaN, infinite or past ±1e77: %.0f.",
                   ignored);
}

const struct view VIEW_COUNTERS = {
    .name = "counters",
    .caption = "Counters",
    .fields = FIELDS,
    .shown = SHOWN,
    .default_sort = COLUMN_COUNTER,
    .ignores_tree = true,
    .rows = counter_rows,
    .text = write_counters,
    .has_text_without_rows = true,
};
