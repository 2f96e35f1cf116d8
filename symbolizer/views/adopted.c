/* Under the call tree in text: how the work that was handed over is spread over threads. */
#include "symbolizer/views/sections.h"

#include "symbolizer/views/style.h"
#include "symbolizer/views/table.h"

enum { ROWS_SHOWN = 5, OTHER_LINES = 4 };

static const struct shown_column SHOWN[] = {
    {COLUMN_NAME, 0},          {COLUMN_PARENT, 0},     {COLUMN_THREADS, 0}, {COLUMN_THREAD_MEAN, 0},
    {COLUMN_THREAD_STDDEV, 1}, {COLUMN_THREAD_MAX, 0}, {COLUMN_END, 0}};

static GArray *adopted_rows(const GArray *rows)
{
    GArray *adopted = rows_new();
    for (unsigned i = 0; i < rows->len; i++) {
        struct row row = *rows_at(rows, i);
        row.depth = 0;
        if (row.path->adopted)
            g_array_append_val(adopted, row);
    }
    return adopted;
}

int adopted_lines(const GArray *rows)
{
    g_autoptr(GArray) adopted = adopted_rows(rows);
    return adopted->len ? OTHER_LINES + (int)MIN(adopted->len, ROWS_SHOWN) : 0;
}

void adopted_write(GString *out, const struct report *report, const GArray *rows)
{
    g_autoptr(GArray) adopted = adopted_rows(rows);
    if (adopted->len == 0)
        return;
    style_line(
        out, &report->screen, STYLE_FAINT,
        "∥ was handed over to a worker: its parent's total%% includes it, and its parent's total does not");
    rows_sort(adopted, COLUMN_TOTAL);
    unsigned count = report->limit == LIMIT_DEFAULT ? MIN(adopted->len, ROWS_SHOWN) : adopted->len;
    g_autofree char *part = g_strdup_printf(" (the longest %u of %u)", count, adopted->len);
    g_autofree char *caption =
        g_strconcat("Work handed over, by thread", count < adopted->len ? part : "", NULL);
    table_write(out, report, &(struct table_section){caption, SHOWN, rows_at(adopted, 0), count, false}, 1);
}
