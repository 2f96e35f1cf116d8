/* The locks, files and calls that held the work up longest. */
#include "symbolizer/explain/waits.h"
#include "symbolizer/views/sections.h"
#include "symbolizer/views/table.h"

/* Of the run's time, for a wait to be in the summary. */
static const double LEAST_SHARE = 0.02, LEAST_NS = 1e6;

static const enum column_id FIELDS[] = {COLUMN_FUNCTION,     COLUMN_FUNCTION_ID, COLUMN_UNDER,
                                        COLUMNS_OF_WAIT,     COLUMN_WAITED,      COLUMN_WAITS,
                                        COLUMN_LONGEST_WAIT, COLUMN_END};

static const struct shown_column SHOWN[] = {
    {COLUMN_WAITED, 0},      {COLUMN_WAITS, 3},  {COLUMN_LONGEST_WAIT, 4},
    {COLUMN_FUNCTION, 0},    {COLUMN_UNDER, 2},  {COLUMN_WAIT_CALL, 0},
    {COLUMN_WAIT_OBJECT, 0}, {COLUMN_HOLDER, 1}, {COLUMN_END, 0}};

static void row_clear(void *row)
{
    g_free((void *)((struct row *)row)->waited);
}

static GArray *wait_rows(const struct report *report)
{
    g_autoptr(GArray) waits = waits_find(report->profile, report->query);
    GArray *rows = rows_new();
    g_array_set_clear_func(rows, row_clear);
    FOR_EACH_ROW (const struct costly_wait, wait, waits)
        rows_add(rows, (struct row){.function = wait->function,
                                    .under = wait->under,
                                    .waited = g_memdup2(&wait->waited, sizeof wait->waited),
                                    .count = wait->waited.count});
    rows_sort(rows, report->view == &VIEW_WAITS ? report->sort : COLUMN_WAITED);
    return rows;
}

void waits_write_summary(GString *out, const struct report *report, double all_ns, unsigned most)
{
    g_autoptr(GArray) rows = wait_rows(report);
    for (unsigned i = 0; i < rows->len; i++)
        if (rows_at(rows, i)->waited->ns < MAX(LEAST_SHARE * all_ns, LEAST_NS))
            g_array_set_size(rows, i);
    struct report without_events = *report;
    without_events.view = &(struct view){0};
    table_write_aside(out, &without_events, "Waits that held work up", SHOWN, rows, most);
}

const struct view VIEW_WAITS = {
    .name = "waits",
    .key = "blocking",
    .caption = "Waits that held work up",
    .empty = "No work was held up by a wait. --view slow lists the idle ones.",
    .fields = FIELDS,
    .shown = SHOWN,
    .default_sort = COLUMN_WAITED,
    .rows = wait_rows,
};
