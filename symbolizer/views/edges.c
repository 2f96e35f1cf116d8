/* The default view: (function, parent) pairs. Its text is the summary of a run, so it also has the
 * worst tails and the open calls. */
#include "symbolizer/analysis/tails.h"
#include "symbolizer/views/ink.h"
#include "symbolizer/views/ranks.h"
#include "symbolizer/views/stacks.h"
#include "symbolizer/views/table.h"

/* Of the lines for the view, the tails and the open calls each get one in this many. */
enum { LINES_PER_EXTRA = 6, SECTION_HEAD_LINES = 3, ROWS_SAMPLED = 10 };

const enum column_id EDGE_FIELDS[] = {
    COLUMNS_OF_EDGE, COLUMNS_OF_CALLS,   COLUMN_OVERHEAD,      COLUMN_OFF_CPU,    COLUMNS_OF_DISTRIBUTION,
    COLUMN_THREADS,  COLUMN_THREAD_MEAN, COLUMN_THREAD_STDDEV, COLUMN_THREAD_MAX, COLUMN_RETIRED,
    COLUMN_PARTIAL,  COLUMN_FILE,        COLUMN_LINE,          COLUMNS_OF_RANKS,  COLUMN_END};

#define SHOWN_AFTER_TIME                                                                                     \
    {COLUMN_FUNCTION, 0}, {COLUMN_PARENT, 0}, {COLUMN_CALLS, 1}, {COLUMN_TOTAL, 4}, {COLUMN_P50, 1},         \
        {COLUMN_P90, 5}, {COLUMN_P99, 1}, {COLUMN_MAX, 1}, {COLUMN_SOURCE, 2},                               \
    {                                                                                                        \
        COLUMN_END, 0                                                                                        \
    }

static const struct shown_column SHOWN[] = {{COLUMN_SELF_SHARE, 0}, {COLUMN_SELF, 2}, SHOWN_AFTER_TIME};
static const struct shown_column SHOWN_OF_TAILS[] = {
    {COLUMN_EXCESS_SHARE, 0}, {COLUMN_EXCESS, 2}, SHOWN_AFTER_TIME};

static struct row row_of(const struct edge *edge, double share)
{
    return (struct row){.function = edge->function,
                        .parent = edge->parent,
                        .figures = &edge->figures,
                        .edge = edge,
                        .share = share};
}

GArray *view_edge_rows(const struct report *report)
{
    double all_ns = MAX(profile_self_ns(report->profile), 1);
    GArray *rows = rows_new();
    for (unsigned i = 0; i < report->profile->edges->len; i++) {
        const struct edge *edge = report->profile->edges->pdata[i];
        struct row row = row_of(edge, edge->figures.self_ns / all_ns);
        if (!figures_are_empty(&edge->figures) && query_chooses(report->query, edge->parent, edge->function))
            g_array_append_val(rows, row);
    }
    rows_sort(rows, report->sort);
    return rows;
}

static GArray *tail_rows(const struct report *report, unsigned most)
{
    double all_ns = MAX(profile_self_ns(report->profile), 1);
    g_autoptr(GArray) tails = tails_find(report->profile, report->query);
    GArray *rows = rows_new();
    for (unsigned i = 0; i < MIN(tails->len, most); i++) {
        const struct tail *tail = &g_array_index(tails, struct tail, i);
        struct row row = row_of(tail->edge, tail->excess_ns / all_ns);
        row.excess_ns = tail->excess_ns;
        g_array_append_val(rows, row);
    }
    return rows;
}

static void write_summary(GString *out, const struct report *report, GArray *rows, int lines)
{
    struct table_section top = {NULL, SHOWN, (struct row *)rows->data, MIN(rows->len, ROWS_SAMPLED), false};
    top.two_lines = table_is_cramped(report, &top);
    int row_lines = top.two_lines ? 2 : 1;
    int extra = CLAMP(lines / LINES_PER_EXTRA / row_lines, 2, 8);
    g_autoptr(GString) stacks = g_string_new(NULL);
    ranks_write(stacks, report, extra);
    stacks_write(stacks, report, MAX(extra, 3));
    lines -= 1 + ink_count_lines(stacks);

    int least = (TABLE_LEAST_ROWS + row_lines - 1) / row_lines;
    int room = report->limit == LIMIT_DEFAULT ? (lines - SECTION_HEAD_LINES) / row_lines - least : extra;
    g_autoptr(GArray) tails = tail_rows(report, CLAMP(room, 0, extra));
    lines -= tails->len ? SECTION_HEAD_LINES + (int)tails->len * row_lines : 0;
    view_cut(report, rows, MAX(lines / row_lines, least));

    top.count = rows->len;
    const struct table_section sections[] = {
        top,
        {"Worst tails, by the time that slow calls took beyond the p50", SHOWN_OF_TAILS,
         (struct row *)tails->data, tails->len, top.two_lines},
    };
    table_write(out, report, sections, G_N_ELEMENTS(sections));
    g_string_append(out, stacks->str);
}

const struct view VIEW_EDGES = {
    .name = "edges",
    .caption = "Each function under each parent",
    .fields = EDGE_FIELDS,
    .shown = SHOWN,
    .default_sort = COLUMN_SELF,
    .has_events = true,
    .rows = view_edge_rows,
    .text = write_summary,
};
