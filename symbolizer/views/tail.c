/* What the slowest 1% of a function's calls are made of, beside its typical ones. */
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/explain/makeup.h"
#include "symbolizer/explain/tails.h"
#include "symbolizer/symbols/names.h"
#include "symbolizer/views/sections.h"
#include "symbolizer/views/style.h"

enum { NAME_WIDTH = 48, PARTS_SHOWN = 8, SUMMARY_PARTS = 4, LINES_PER_SUMMARY_TAIL = 28, HEAD_LINES = 3 };

/* Of the calls or of the time, for a part to be worth a line. */
static const double LEAST_SHOWN = 0.02, LEAST_IN_SUMMARY = 0.05;

#define OWN_FIELDS COLUMNS_OF_EDGE, COLUMN_CALLS, COLUMN_P50, COLUMN_P99, COLUMN_EXAMINED
#define OF_PART                                                                                              \
    COLUMN_PART_CULPRIT, COLUMN_UNDER, COLUMN_PART_CAUSE, COLUMNS_OF_WAIT, COLUMN_CALLS_SHARE,               \
        COLUMN_TIME_SHARE, COLUMN_PART_CALLS, COLUMN_PART_USUAL_CALLS, COLUMN_PART_SUMMARY

static const enum column_id FIELDS[] = {OWN_FIELDS, COLUMN_END};
static const enum column_id PART_FIELDS[] = {OF_PART, COLUMN_END};
static const enum column_id CSV_FIELDS[] = {OWN_FIELDS, OF_PART, COLUMN_END};
static const enum column_id SORT_KEYS[] = {OWN_FIELDS, COLUMN_EXCESS, COLUMN_END};

static void row_clear(void *data)
{
    struct makeup *makeup = (struct makeup *)((struct row *)data)->makeup;
    makeup_clear(makeup);
    g_free(makeup);
}

static void add_row(GArray *rows, const struct profile *profile, const struct edge *edge, double excess_ns)
{
    struct makeup makeup = makeup_of(&edge->figures);
    makeup.tag = makeup_find_tag(profile, edge);
    struct row row = row_of_edge(edge);
    row.excess_ns = excess_ns;
    row.makeup = g_memdup2(&makeup, sizeof makeup);
    rows_add(rows, row);
}

static GArray *tail_rows(const struct report *report)
{
    const struct query *query = report->query;
    GArray *rows = rows_new();
    g_array_set_clear_func(rows, row_clear);
    g_autoptr(GArray) worst =
        query->function || query->parent ? NULL : tails_find_outermost(report->profile, query);
    FOR_EACH_ROW (const struct tail, tail, worst)
        add_row(rows, report->profile, tail->edge, tail->excess_ns);
    FOR_EACH (const struct edge, edge, worst ? NULL : report->profile->edges) {
        const struct figures *figures = &edge->figures;
        double excess_ns = figures_percentile(figures, 990) - figures_percentile(figures, 500);
        if ((figures->finished.count || edge->function->retirement.retired) &&
            query_chooses(query, edge->parent, edge->function))
            add_row(rows, report->profile, edge, excess_ns * (double)figures->finished.count / 100);
    }
    rows_sort(rows, report->view == &VIEW_TAIL ? report->sort : COLUMN_EXCESS);
    return rows;
}

static GArray *flatten(const GArray *rows)
{
    GArray *parts = rows_new();
    FOR_EACH_ROW (const struct row, row, rows)
        FOR_EACH_ROW (const struct makeup_part, part, row->makeup->parts) {
            rows_add(parts, *row);
            rows_at(parts, parts->len - 1)->part = part;
        }
    return parts;
}

static void add_parts(json_object *object, const struct row *row)
{
    json_object *parts = json_object_new_array();
    FOR_EACH_ROW (const struct makeup_part, part, row->makeup->parts)
        json_object_array_add(parts,
                              view_json_row(&(struct view){0}, PART_FIELDS, &(struct row){.part = part}));
    json_put(object, "parts", parts);
    const struct telling_tag *tag = &row->makeup->tag;
    json_object *telling = tag->tagged ? json_object_new_object() : NULL;
    if (telling) {
        json_put_text(telling, "tag", tag->tagged->value->symbol.name);
        json_put_text(telling, "value", tagged_value(tag->tagged));
        json_put_rounded(telling, "tail_share", tag->tail_share);
        json_put_rounded(telling, "calls_share", tag->calls_share);
    }
    json_put(object, "tag", telling);
}

static void write_head(GString *out, const struct screen *screen, const struct row *row)
{
    const struct figures *figures = row->figures;
    g_autofree char *name = name_shorten(row->function->symbol.name, MIN(NAME_WIDTH, screen->width / 3));
    g_autofree char *parent = row->parent ? name_shorten(row->parent->symbol.name, screen->width / 5) : NULL;
    g_autoptr(GString) head = g_string_new(name);
    g_string_append_printf(head, "%s%s%s: ", marks_of(row), parent ? " ← " : "", parent ? parent : "");
    if (row->makeup->parts->len)
        g_string_append_printf(
            head, "p50 %s%s, p99 %s%s. Its slowest 1%% (%s call%s examined):", cell_mark(row, COLUMN_P50),
            number_duration(figures_percentile(figures, 500)).text, cell_mark(row, COLUMN_P99),
            number_duration(figures_percentile(figures, 990)).text, number_count(row->makeup->examined).text,
            number_plural(row->makeup->examined));
    else if (row->function->retirement.retired)
        g_string_append(head,
                        "it is retired, and so has no tail. Record again with its name in CYGPROF_KEEP.");
    else
        g_string_append(head, "too few of its calls were timed for a p99. --view slow has the slowest.");
    style_paragraph(out, screen, STYLE_STRONG, "", head->str);
}

/* The culprit's source comes after the words, if that takes no further line. */
static char *with_source(const char *words, const struct function *culprit, int width)
{
    const struct symbol *symbol = culprit ? &culprit->symbol : NULL;
    g_autofree char *placed =
        symbol && symbol->file
            ? g_strdup_printf("%s (%s:%d)", words, text_base_name(symbol->file), symbol->line)
            : NULL;
    return placed && text_width(placed) <= width ? g_steal_pointer(&placed) : g_strdup(words);
}

static void write_tail(GString *out, const struct screen *screen, const struct row *row, unsigned most,
                       double least)
{
    write_head(out, screen, row);
    if (row->makeup->parts->len)
        style_line(out, screen, STYLE_FAINT, "  calls  time");
    unsigned shown = 0;
    FOR_EACH_ROW (const struct makeup_part, part, row->makeup->parts) {
        /* What has taken much of the time has a line, however rare it is. */
        if (fmax(part->calls_share, part->time_share) < least || (shown++ >= most && part->time_share < 0.25))
            continue;
        g_autofree char *label =
            g_strdup_printf("  %4.0f%% %4.0f%%  ", 100 * part->calls_share, 100 * part->time_share);
        g_autofree char *words = makeup_part_words(part, MIN(NAME_WIDTH, screen->width / 2));
        g_autofree char *placed = with_source(
            words, part->cause == CAUSE_BLOCKED || part->cause == CAUSE_PREEMPTED ? NULL : part->culprit,
            screen->width - text_width(label));
        style_paragraph(out, screen, part->cause == CAUSE_UNKNOWN ? STYLE_FAINT : STYLE_PLAIN, label, placed);
    }
    const struct telling_tag *tag = &row->makeup->tag;
    if (tag->tagged)
        style_line(out, screen, STYLE_PLAIN, "  %.0f%% of them, against %s of all its calls, have %s=%s",
                   100 * tag->tail_share, number_percent(tag->calls_share).text,
                   tag->tagged->value->symbol.name, tagged_value(tag->tagged));
}

static void write_tails(GString *out, const struct report *report, GArray *rows, int lines)
{
    view_cut(report, rows, MAX(lines / (HEAD_LINES + PARTS_SHOWN / 2), 1));
    bool is_whole = report->limit == LIMIT_NONE;
    int last_line = text_count_lines(out) + lines;
    for (unsigned i = 0; i < rows->len; i++) {
        size_t length = out->len;
        write_tail(g_string_append_c(out, '\n'), &report->screen, rows_at(rows, i),
                   is_whole ? UINT_MAX : PARTS_SHOWN, is_whole ? 0 : LEAST_SHOWN);
        if (i && report->limit == LIMIT_DEFAULT && text_count_lines(out) > last_line) {
            g_string_truncate(out, length);
            g_array_set_size(rows, i);
        }
    }
}

void tail_write_summary(GString *out, const struct report *report)
{
    if (report->query->function || report->query->parent)
        return;
    g_autoptr(GArray) rows = tail_rows(report);
    int left = MAX(report->screen.height / LINES_PER_SUMMARY_TAIL, 1);
    FOR_EACH_ROW (const struct row, row, rows) {
        if (!row->makeup->examined || left-- <= 0)
            continue;
        write_tail(out, &report->screen, row, SUMMARY_PARTS, LEAST_IN_SUMMARY);
        g_string_append_c(out, '\n');
    }
}

const struct view VIEW_TAIL = {
    .name = "tail",
    .key = "tails",
    .caption = "What each tail is made of",
    .empty = "No tail stands out. --function NAME shows any function's.",
    .fields = FIELDS,
    .csv_fields = CSV_FIELDS,
    .sort_keys = SORT_KEYS,
    .default_sort = COLUMN_EXCESS,
    .rows = tail_rows,
    .flatten = flatten,
    .text = write_tails,
    .add_to_json = add_parts,
};
