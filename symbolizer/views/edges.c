/* The default view: (function, parent) pairs. Its text is the summary of a run, so it also has the
 * worst tails and single calls, the waits for work and the open calls. */
#include "symbolizer/base/scratch.h"
#include "symbolizer/base/text.h"
#include "symbolizer/explain/tails.h"
#include "symbolizer/views/sections.h"
#include "symbolizer/views/style.h"
#include "symbolizer/views/table.h"

/* Of the lines for the view, the tails and the open calls each get one in this many. */
enum { LINES_PER_EXTRA = 6, SECTION_HEAD_LINES = 3, ROWS_SAMPLED = 10, LINES_FOR_WAITS = 24 };

/* An edge that is idle for this much of its self time, and does little but wake up, is listed only among the
 * waits. */
static const double MOSTLY_IDLE = 0.5, MOST_PER_WAIT_NS = 1e6;

const enum column_id EDGE_FIELDS[] = {
    COLUMNS_OF_EDGE, COLUMNS_OF_CALLS,   COLUMN_OVERHEAD,      COLUMN_OFF_CPU,    COLUMNS_OF_DISTRIBUTION,
    COLUMN_THREADS,  COLUMN_THREAD_MEAN, COLUMN_THREAD_STDDEV, COLUMN_THREAD_MAX, COLUMN_RETIRED,
    COLUMN_PARTIAL,  COLUMN_FILE,        COLUMN_LINE,          COLUMNS_OF_RANKS,  COLUMNS_OF_ESTIMATE,
    COLUMN_END};

#define SHOWN_AFTER_TIME                                                                                     \
    {COLUMN_FUNCTION, 0}, {COLUMN_PARENT, 0}, {COLUMN_CALLS, 1}, {COLUMN_TOTAL, 4}, {COLUMN_P50, 1},         \
        {COLUMN_P90, 5}, {COLUMN_P99, 1}, {COLUMN_MAX, 1}, {COLUMN_SOURCE, 2},                               \
    {                                                                                                        \
        COLUMN_END, 0                                                                                        \
    }

static const struct shown_column SHOWN[] = {{COLUMN_SELF_SHARE, 0}, {COLUMN_SELF, 2}, SHOWN_AFTER_TIME};
static const struct shown_column SHOWN_OF_TAILS[] = {
    {COLUMN_EXCESS_SHARE, 0}, {COLUMN_EXCESS, 2}, SHOWN_AFTER_TIME};

GArray *view_edge_rows(const struct report *report)
{
    double all_ns = MAX(profile_self_ns(report->profile), 1);
    GArray *rows = rows_new();
    FOR_EACH (const struct edge, edge, report->profile->edges) {
        struct row row = row_of_edge(edge);
        row.share = edge->figures.self_ns / all_ns;
        if (!figures_are_empty(&edge->figures) && query_chooses(report->query, edge->parent, edge->function))
            g_array_append_val(rows, row);
    }
    rows_sort(rows, report->sort);
    return rows;
}

/* The summary is of the work: the time spent waiting for it is taken out. */
struct work {
    GHashTable *waits;    /* edge -> struct wait */
    struct figures *less; /* for the rows that keep some self time; they borrow their histograms */
    GArray *idle_rows;    /* those that keep none to speak of */
    double all_ns;
};

static struct work take_out_waits(const struct report *report, GArray *rows, const GArray *waits)
{
    struct work work = {g_hash_table_new(NULL, NULL), SCRATCH_NEW(struct figures, waits->len), rows_new(),
                        profile_self_ns(report->profile)};
    FOR_EACH_ROW (struct wait, wait, waits) {
        g_hash_table_insert(work.waits, (void *)wait->edge, wait);
        work.all_ns -= wait->idle_ns;
    }
    work.all_ns = MAX(work.all_ns, 1);
    unsigned length = 0, changed = 0;
    for (unsigned i = 0; i < rows->len; i++) {
        struct row row = *rows_at(rows, i);
        const struct wait *wait = g_hash_table_lookup(work.waits, row.edge);
        if (wait) {
            work.less[changed] = *row.figures;
            work.less[changed].self_ns -= wait->idle_ns;
            row.figures = &work.less[changed++];
        }
        row.share = row.figures->self_ns / work.all_ns;
        if (wait && wait->idle_ns >= MOSTLY_IDLE * row.edge->figures.self_ns &&
            row.figures->self_ns < MOST_PER_WAIT_NS * (double)wait->count)
            g_array_append_val(work.idle_rows, row);
        else
            *rows_at(rows, length++) = row;
    }
    g_array_set_size(rows, length);
    if (waits->len)
        rows_sort(rows, report->sort);
    return work;
}

GArray *view_tail_rows(const struct report *report)
{
    g_autoptr(GArray) tails = tails_find(report->profile, report->query);
    GArray *rows = rows_new();
    FOR_EACH_ROW (const struct tail, tail, tails) {
        struct row row = row_of_edge(tail->edge);
        row.excess_ns = tail->excess_ns;
        rows_add(rows, row);
    }
    return rows;
}

static GArray *tail_rows(const struct report *report, const struct work *work, unsigned most)
{
    g_autoptr(GArray) all = view_tail_rows(report);
    GArray *rows = rows_new();
    FOR_EACH_ROW (struct row, row, all) {
        row->share = row->excess_ns / work->all_ns;
        if (rows->len < most && !g_hash_table_contains(work->waits, row->edge))
            rows_add(rows, *row);
    }
    return rows;
}

static void write_incidents(GString *out, const struct report *report, const GArray *incidents, int lines)
{
    int last_line = text_count_lines(out) + 2 + lines;
    bool any = false;
    for (unsigned i = 0; i < incidents->len && text_count_lines(out) < last_line; i++) {
        const struct verdict *verdict = &g_array_index(incidents, struct verdict, i);
        if (verdict->is_phase || !verdict_is_notable(verdict))
            continue;
        if (!any)
            style_line(g_string_append_c(out, '\n'), &report->screen, STYLE_STRONG,
                       "Slowest single calls: --view slow has more");
        slow_text_sentence(out, &report->screen, "", verdict);
        any = true;
    }
}

static void write_summary(GString *out, const struct report *report, GArray *rows, int lines)
{
    g_autoptr(incidents_t) slow = incidents_find(report->profile, report->query);
    /* Whoever names a function wants its row, and its slow calls are no news. */
    if (report->query->function || report->query->parent) {
        g_array_set_size(slow->incidents, 0);
        g_array_set_size(slow->waits, 0);
    }
    struct work work = take_out_waits(report, rows, slow->waits);
    struct table_section top = {NULL, SHOWN, (struct row *)rows->data, MIN(rows->len, ROWS_SAMPLED), false};
    top.two_lines = table_is_cramped(report, &top);
    int row_lines = top.two_lines ? 2 : 1;
    int extra = CLAMP(lines / LINES_PER_EXTRA / row_lines, 2, 8);
    int least = (TABLE_LEAST_ROWS + row_lines - 1) / row_lines;

    g_autoptr(GString) below = g_string_new(NULL), incidents = g_string_new(NULL);
    if (!report->query->function && !report->query->parent)
        waits_write_summary(below, report, work.all_ns,
                            lines < LINES_FOR_WAITS ? 0 : CLAMP(lines / 12, 2, 4));
    slow_text_waits(below, report, slow->waits, CLAMP(lines / 10, 2, 4));
    ranks_write(below, report, extra);
    stacks_write(below, report, MAX(extra, 3));
    lines -= 1 + text_count_lines(below);
    write_incidents(incidents, report, slow->incidents, CLAMP(lines / 6, 1, 3));
    if (report->limit == LIMIT_DEFAULT &&
        lines - text_count_lines(incidents) < MIN(least, (int)rows->len) * row_lines)
        g_string_truncate(incidents, 0);
    lines -= text_count_lines(incidents);

    int room = report->limit == LIMIT_DEFAULT ? (lines - SECTION_HEAD_LINES) / row_lines - least : extra;
    g_autoptr(GArray) tails = tail_rows(report, &work, CLAMP(room, 0, extra));
    lines -= tails->len ? SECTION_HEAD_LINES + (int)tails->len * row_lines : 0;
    view_cut(report, rows, MAX(lines / row_lines, slow->waits->len ? 2 : least));

    top.count = rows->len;
    const struct table_section sections[] = {
        top,
        {"Worst tails, by the time that slow calls took beyond the p50", SHOWN_OF_TAILS,
         (struct row *)tails->data, tails->len, top.two_lines},
    };
    table_write(out, report, sections, G_N_ELEMENTS(sections));
    g_string_append_printf(out, "%s%s", incidents->str, below->str);
    g_array_append_vals(rows, work.idle_rows->data, work.idle_rows->len);
    FOR_EACH_ROW (struct row, row, rows)
        row->figures = &row->edge->figures;
    g_array_unref(work.idle_rows);
    g_hash_table_unref(work.waits);
    g_free(work.less);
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
