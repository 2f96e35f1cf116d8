/* The edges, grouped by function, so that a function's callers stand side by side. */
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/views/table.h"

static const struct shown_column SHOWN[] = {{COLUMN_SELF_SHARE, 0}, {COLUMN_SELF, 4},  {COLUMN_FUNCTION, 0},
                                            {COLUMN_CALLS, 1},      {COLUMN_TOTAL, 1}, {COLUMN_P50, 1},
                                            {COLUMN_P90, 5},        {COLUMN_P99, 1},   {COLUMN_MAX, 1},
                                            {COLUMN_SOURCE, 3},     {COLUMN_END, 0}};

static struct row heading_of(const struct function *function, double all_ns)
{
    struct row row = row_of_function(function);
    row.share = function->figures.self_ns / all_ns;
    return row;
}

static int by_rank(const void *a, const void *b, void *data)
{
    const unsigned *ranks = data;
    return NUMBER_ORDER(ranks[((const struct row *)a)->function->id],
                        ranks[((const struct row *)b)->function->id]);
}

static GArray *caller_rows(const struct report *report)
{
    GArray *rows = view_edge_rows(report);
    g_autofree unsigned *ranks = SCRATCH_NEW(unsigned, report->profile->functions->len);
    g_autoptr(GArray) headings = rows_new();
    for (unsigned i = 0; i < rows->len; i++) {
        struct row heading = heading_of(rows_at(rows, i)->function, 1);
        if (ranks[heading.function->id]++ == 0)
            g_array_append_val(headings, heading);
    }
    rows_sort(headings, report->sort);
    for (unsigned i = 0; i < headings->len; i++)
        ranks[rows_at(headings, i)->function->id] = i;
    g_array_sort_with_data(rows, by_rank, ranks);
    return rows;
}

static void write_groups(GString *out, const struct report *report, GArray *rows, int lines)
{
    view_cut(report, rows, rows->len);
    double all_ns = MAX(profile_self_ns(report->profile), 1);
    g_autoptr(GArray) shown = rows_new();
    for (unsigned i = 0; i < rows->len; i++) {
        struct row row = *rows_at(rows, i);
        bool opens_group = i == 0 || row.function != rows_at(rows, i - 1)->function;
        if (report->limit == LIMIT_DEFAULT &&
            (int)shown->len + opens_group >= MAX(lines - 1, TABLE_LEAST_ROWS)) {
            g_array_set_size(rows, i);
            break;
        }
        struct row heading = heading_of(row.function, all_ns);
        if (opens_group)
            g_array_append_val(shown, heading);
        row.about_parent = true;
        g_array_append_val(shown, row);
    }
    table_write(out, report,
                &(struct table_section){NULL, SHOWN, (struct row *)shown->data, shown->len, false}, 1);
}

const struct view VIEW_CALLERS = {
    .name = "callers",
    .caption = "Functions, and the calls from each of their callers",
    .fields = EDGE_FIELDS,
    .shown = SHOWN,
    .default_sort = COLUMN_SELF,
    .has_events = true,
    .rows = caller_rows,
    .text = write_groups,
};
