#include <math.h>

#include "common/syntax.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/export/html_data.h"
#include "symbolizer/symbols/names.h"

enum { BINS_PER_OCTAVE = 8, WHOLE_NAME_WIDTH = 36, LABEL_WIDTH = 100, MOST_OPEN_CALLS = 64 };

#define COLUMNS_OF_SHAPE                                                                                     \
    COLUMNS_OF_CALLS, COLUMN_OVERHEAD, COLUMN_OFF_CPU, COLUMN_MEAN, COLUMN_MIN, COLUMN_P50, COLUMN_P90,      \
        COLUMN_P99, COLUMN_P999, COLUMN_MAX, COLUMN_PARTIAL

json_object *html_histogram(const struct figures *figures)
{
    json_object *bins = json_object_new_array();
    int last = 0;
    for (unsigned i = 0; i < figures->histogram.length;) {
        int bin = figures_bin(figures, i, BINS_PER_OCTAVE);
        uint64_t count = 0;
        for (; i < figures->histogram.length && figures_bin(figures, i, BINS_PER_OCTAVE) == bin; i++)
            count = number_add(count, figures->histogram.buckets[i].count);
        json_object_array_add(bins, json_object_new_int(bin - last));
        json_object_array_add(bins, json_object_new_uint64(count));
        last = bin;
    }
    return bins;
}

void html_put_marks(json_object *object, const struct figures *figures)
{
    if (!figures_are_estimated(figures)) {
        json_put(object, "marks", NULL);
        return;
    }
    struct row row = {.figures = figures};
    json_object *marks = json_object_new_object();
    json_put_text(marks, "calls", cell_mark(&row, COLUMN_CALLS));
    json_put_text(marks, "total", cell_mark(&row, COLUMN_TOTAL));
    json_put_text(marks, "self", cell_mark(&row, COLUMN_SELF));
    json_put_text(marks, "durations", cell_mark(&row, COLUMN_P50));
    json_put(object, "marks", marks);
}

json_object *html_shape(struct html_writer *writer, const struct row *row, const enum column_id *fields)
{
    json_object *object = html_cells(writer, row, fields);
    json_put_flag(object, "mostly_hooks", figures_are_mostly_hooks(row->figures));
    html_put_marks(object, row->figures);
    json_put(object, "histogram", html_histogram(row->figures));
    json_put_count(object, "unbucketed", row->figures->unbucketed);
    return object;
}

static json_object *of_edge(struct html_writer *writer, const struct row *row)
{
    static const enum column_id fields[] = {
        COLUMNS_OF_LINK,      COLUMNS_OF_SHAPE,  COLUMN_THREADS,   COLUMN_THREAD_MEAN,
        COLUMN_THREAD_STDDEV, COLUMN_THREAD_MAX, COLUMNS_OF_RANKS, COLUMN_END};
    return html_shape(writer, row, fields);
}

static json_object *of_path(struct html_writer *writer, const struct row *row)
{
    static const enum column_id fields[] = {
        COLUMN_NODE,    COLUMN_PARENT_NODE, COLUMNS_OF_LINK, COLUMNS_OF_CALLS, COLUMN_P50,
        COLUMN_P99,     COLUMN_MAX,         COLUMN_PARTIAL,  COLUMN_FOLDED,    COLUMN_CUT,
        COLUMN_UNSPLIT, COLUMN_ADOPTED,     COLUMN_END};
    json_object *object = html_cells(writer, row, fields);
    json_put_flag(object, "mostly_hooks", figures_are_mostly_hooks(row->figures));
    html_put_marks(object, row->figures);
    json_put_ns(object, "weight_ns", row->share * writer->self_ns);
    json_put_ns(object, "idle_ns", writer->roles[row->path->id].idle_ns);
    return object;
}

static json_object *of_thread(struct html_writer *writer, const struct row *row)
{
    static const enum column_id fields[] = {COLUMN_PID,    COLUMN_PROCESS_SHOWN, COLUMN_TID,
                                            COLUMN_THREAD, COLUMN_TENANTS,       COLUMN_CALLS,
                                            COLUMN_TOTAL,  COLUMN_PARTIAL,       COLUMN_END};
    const GArray *calls = row->thread->open_calls;
    unsigned outer = (unsigned)number_less(calls->len, MOST_OPEN_CALLS);
    json_object *stack = json_object_new_array();
    for (unsigned i = outer; i < calls->len; i++) {
        const struct open_call *call = &g_array_index(calls, struct open_call, i);
        json_object *link = html_link(writer, call->function);
        json_put_ns(link, "open_ns", call->open_ns);
        json_object_array_add(stack, link);
    }
    json_object *last = json_object_new_array();
    bool has_crashed = row->thread->process->state == RECORD_CUT_SHORT;
    for (unsigned i = 0; has_crashed && i < row->thread->last_call_count; i++)
        json_object_array_add(last, html_link(writer, row->thread->last_calls[i].function));
    json_object *object = html_cells(writer, row, fields);
    html_put_marks(object, row->figures);
    json_put(object, "last_calls", last);
    json_put(object, "stack", stack);
    json_put_count(object, "outer_calls", outer);
    json_put(object, "busiest", html_link(writer, row->thread->busiest));
    return object;
}

static json_object *of_shares(struct html_writer *writer, const GArray *shares)
{
    static const enum column_id fields[] = {COLUMN_THREAD, COLUMN_TID, COLUMN_TENANTS, COLUMN_END};
    /* With one thread there is no spread to show. */
    unsigned count = shares && writer->report->profile->threads->len > 1 ? shares->len : 0;
    json_object *array = json_object_new_array();
    for (unsigned i = 0; i < count; i++) {
        const struct share *share = &g_array_index(shares, struct share, i);
        json_object *object = html_cells(writer, &(struct row){.thread = share->thread}, fields);
        json_put_count(object, "calls", share->calls);
        json_put_ns(object, "total_ns", share->total_ns);
        json_put_ns(object, "p50_ns", share->p50_ns);
        json_put_ns(object, "p99_ns", share->p99_ns);
        json_put_ns(object, "max_ns", share->max_ns);
        json_put_flag(object, "partial", share->partial);
        html_put_marks(object, &(struct figures){.estimate = share->estimate});
        json_object_array_add(array, object);
    }
    return array;
}

static bool starts_with_word(const char *text, const char *word)
{
    const char *end = syntax_after_prefix(text, word);
    return end && *end != '_' && !g_ascii_isalnum(*end);
}

/* The end of a name that the page shows however little room it has. A lambda or an operator says nothing
 * without the function or the class that holds it, so that is part of it. */
static const char *base_of(const char *name)
{
    const char *base = name;
    for (const char *part = name; (part = syntax_after_scope(part));)
        if (!starts_with_word(part, "lambda") && !starts_with_word(part, "{lambda") &&
            !starts_with_word(part, "operator"))
            base = part;
    return base;
}

static json_object *of_function(struct html_writer *writer, const struct function *function, bool listed)
{
    static const enum column_id fields[] = {
        COLUMN_ID,     COLUMN_NAME,    COLUMN_SIGNATURE, COLUMN_FILE,      COLUMN_LINE,
        COLUMN_MODULE, COLUMN_RETIRED, COLUMN_CATEGORY,  COLUMNS_OF_SHAPE, COLUMN_END};
    json_object *object =
        html_shape(writer, &(struct row){.function = function, .figures = &function->figures}, fields);
    json_put_flag(object, "listed", listed);
    json_put_flag(object, "lacks_samples", function->retirement.lacks_samples);

    const char *name = function->symbol.name;
    g_autofree char *brief = text_width(name) > WHOLE_NAME_WIDTH ? name_without_templates(name, "<…>") : NULL;
    g_autofree char *label = name_shorten(brief ? brief : name, LABEL_WIDTH);
    const char *base = base_of(label);
    g_autofree char *scope = g_strndup(label, base - label);
    html_put_text(object, "scope", scope);
    html_put_text(object, "base", base);

    json_put(object, "shares", of_shares(writer, function->shares));
    json_put_count(object, "unlisted_shares", function->unlisted_shares);
    return object;
}

GArray *html_view_rows(struct html_writer *writer, const char *list, const struct view *view)
{
    struct report report = *writer->report;
    report.view = view;
    report.sort = view == &VIEW_COUNTERS ? view->default_sort : COLUMN_TOTAL;
    GArray *rows = view->rows(&report);
    report.limit = (int)html_keep(writer, list, rows->len);
    view_cut(&report, rows, 0);
    return rows;
}

void html_write_list(struct html_writer *writer, const char *list, GArray *rows, html_row_maker *of_row)
{
    html_list_begin(writer, list);
    for (unsigned i = 0, kept = html_keep(writer, list, rows->len); i < kept; i++)
        html_list_add(writer, of_row(writer, rows_at(rows, i)));
    html_list_end(writer);
    g_array_unref(rows);
}

static json_object *of_tail(struct html_writer *writer, const struct row *row)
{
    json_object *object = of_edge(writer, row);
    json_put_ns(object, "excess_ns", row->excess_ns);
    return object;
}

static json_object *of_counter(struct html_writer *writer, const struct row *row)
{
    return html_cells(writer, row, VIEW_COUNTERS.fields);
}

void html_write_rows(struct html_writer *writer)
{
    html_write_view(writer, "edges", &VIEW_EDGES, of_edge);
    html_write_view(writer, "paths", &VIEW_TREE, of_path);
    html_write_view(writer, "threads", &VIEW_THREADS, of_thread);
    html_write_list(writer, "tails", view_tail_rows(writer->report), of_tail);
    html_write_view(writer, "counters", &VIEW_COUNTERS, of_counter);
}

void html_write_functions(struct html_writer *writer)
{
    g_autoptr(GArray) rows = html_view_rows(writer, "functions", &VIEW_FUNCTIONS);
    html_list_begin(writer, "functions");
    for (unsigned i = 0; i < rows->len; i++) {
        const struct function *function = rows_at(rows, i)->function;
        html_list_add(writer, of_function(writer, function, true));
        writer->named[function->id] = false;
    }
    const GPtrArray *functions = writer->report->profile->functions;
    for (unsigned i = 0; i < functions->len; i++)
        if (writer->named[i])
            html_list_add(writer, of_function(writer, functions->pdata[i], false));
    html_list_end(writer);
}
