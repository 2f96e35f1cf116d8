/* The slow calls, each beside a typical call, and apart from them the waits for work. */
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/model/tags.h"
#include "symbolizer/views/sections.h"
#include "symbolizer/views/style.h"

enum { WAITS_SHOWN = 4, PHASES_SHOWN = 3, LEAST_ROWS = 2, MOST_MINOR_ROWS = 3 };

#define OWN_FIELDS                                                                                           \
    COLUMNS_OF_EDGE, COLUMNS_OF_PLACE, COLUMN_START, COLUMN_DURATION, COLUMN_USUAL, COLUMN_CULPRIT,          \
        COLUMN_CAUSE, COLUMN_BLOCKED, COLUMN_PREEMPTED, COLUMN_FAULTS, COLUMN_SUMMARY, COLUMN_CALL_STACK,    \
        COLUMN_OWN, COLUMN_CALL_TIME

static const enum column_id FIELDS[] = {OWN_FIELDS, COLUMN_END};
static const enum column_id CSV_FIELDS[] = {OWN_FIELDS, COLUMNS_OF_WAIT, COLUMN_CALL_TAGS, COLUMN_END};

static const enum column_id WAIT_FIELDS[] = {COLUMNS_OF_EDGE, COLUMN_IDLE,    COLUMN_WAITS,
                                             COLUMN_CALLS,    COLUMN_THREADS, COLUMN_END};

static void row_clear(void *data)
{
    struct verdict *verdict = (struct verdict *)((struct row *)data)->verdict;
    verdict_clear(verdict);
    g_free(verdict);
}

static GArray *slow_rows(const struct report *report)
{
    g_autoptr(incidents_t) slow = incidents_find(report->profile, report->query);
    GArray *rows = rows_new();
    g_array_set_clear_func(rows, row_clear);
    FOR_EACH_ROW (struct verdict, verdict, slow->incidents) {
        const struct node *path = verdict->call->path;
        struct row row = {.function = path->function,
                          .parent = path->caller,
                          .verdict = g_memdup2(verdict, sizeof *verdict)};
        verdict->outline = NULL;
        g_array_append_val(rows, row);
    }
    rows_sort(rows, report->sort);
    return rows;
}

static GArray *wait_rows(const struct report *report)
{
    g_autoptr(incidents_t) slow = incidents_find(report->profile, report->query);
    return slow_wait_rows(slow->waits);
}

static json_object *of_step(const struct step *step, const struct step *parent)
{
    json_object *object = json_object_new_object();
    json_put_text(object, "function", step->path->function->symbol.name);
    json_put_text(object, "parent", parent->path->function->symbol.name);
    json_put_count(object, "depth", step->depth);
    json_put(object, "calls", step->seen.calls ? json_object_new_uint64(step->seen.calls) : NULL);
    json_put_ns(object, "total_ns", step->total_ns > 0 ? step->total_ns : NAN);
    json_put_ns(object, "self_ns", step->seen.path ? step->seen.self_ns : NAN);
    g_autofree char *calls = g_strdup_printf("%.2f", step->usual_calls);
    json_put(object, "usual_calls",
             isfinite(step->usual_calls)
                 ? json_object_new_double_s(step->usual_calls, g_strdelimit(calls, ",", '.'))
                 : NULL);
    json_put_ns(object, "usual_total_ns", step->usual_total_ns);
    json_put_ns(object, "usual_self_ns", step->usual_self_ns);
    return object;
}

static json_object *of_wait(const struct slow_call *call)
{
    if (!call->wait.call && !(call->blocked_ns > 0))
        return NULL;
    json_object *object = json_object_new_object();
    json_put_text(object, "call", call->wait.call);
    json_put_text(object, "object", call->wait.object);
    json_put_text(object, "holder_thread", call->wait.holder_thread);
    json_put_text(object, "holder_function", call->wait.holder ? call->wait.holder->symbol.name : NULL);
    return object;
}

static void add_lists(json_object *object, const struct row *row)
{
    const struct slow_call *call = row->verdict->call;
    json_object *stack = json_object_new_array(), *native = json_object_new_array(),
                *children = json_object_new_array();
    for (unsigned i = call->stack_count; i-- > 0;)
        json_object_array_add(stack, json_object_new_string(call->stack[i]->function->symbol.name));
    for (unsigned i = call->native_stack ? g_strv_length(call->native_stack) : 0; i-- > 0;)
        json_object_array_add(native, json_object_new_string(call->native_stack[i]));
    for (unsigned i = 1; i < row->verdict->outline->len; i++) {
        const struct step *step = verdict_step(row->verdict, i);
        json_object_array_add(children, of_step(step, verdict_step(row->verdict, step->parent)));
    }
    json_put(object, "tags", tags_json(call->tags));
    json_put(object, "wait", of_wait(call));
    json_put(object, "stack", stack);
    json_put(object, "native_stack", native);
    json_put(object, "children", children);
}

static void write_phases(GString *out, const struct report *report, const GArray *phases)
{
    unsigned shown = report->limit == LIMIT_NONE ? phases->len : MIN(phases->len, PHASES_SHOWN);
    if (shown == 0)
        return;
    g_string_append_c(out, '\n');
    style_line(out, &report->screen, STYLE_STRONG,
               "Long, but interrupting nothing: --function NAME has their outlines");
    for (unsigned i = 0; i < shown; i++)
        slow_text_sentence(out, &report->screen, "", &g_array_index(phases, struct verdict, i));
    if (shown < phases->len)
        style_line(out, &report->screen, STYLE_FAINT, "and %u more", phases->len - shown);
}

static char *row_text(const struct report *report, const GArray *rows, unsigned index, bool in_full)
{
    GString *text = g_string_new(NULL);
    g_autofree char *label = g_strdup_printf("%u. ", index + 1);
    slow_text_sentence(text, &report->screen, label, rows_at(rows, index)->verdict);
    if (in_full)
        slow_text_details(text, report, (int)strlen(label), rows_at(rows, index)->verdict);
    if (in_full && index + 1 < rows->len)
        g_string_append_c(text, '\n');
    return g_string_free(text, FALSE);
}

/* Notable calls are shown in full while there is room, and the rest in a sentence each. */
static void write_rows(GString *out, const struct report *report, GArray *rows, int lines)
{
    view_cut(report, rows, rows->len);
    bool is_fitted = report->limit == LIMIT_DEFAULT, in_full = true;
    int last_line = text_count_lines(out) + lines;
    for (unsigned i = 0, minor = 0; i < rows->len; i++) {
        bool is_notable = verdict_is_notable(rows_at(rows, i)->verdict);
        size_t length = out->len;
        g_autofree char *full = row_text(report, rows, i, true), *brief = row_text(report, rows, i, false);
        g_string_append(out, full);
        in_full = i == 0 || !is_fitted ||
                  (in_full && is_notable &&
                   text_count_lines(out) + MIN((int)(rows->len - i - 1), LEAST_ROWS) <= last_line);
        if (in_full)
            continue;
        g_string_append(g_string_truncate(out, length), brief);
        minor += !is_notable;
        if (i >= LEAST_ROWS && (text_count_lines(out) > last_line || minor > MOST_MINOR_ROWS)) {
            g_string_truncate(out, length);
            g_array_set_size(rows, i);
        }
    }
    if (g_str_has_suffix(out->str, "\n\n"))
        g_string_truncate(out, out->len - 1);
}

static void write_slow(GString *out, const struct report *report, GArray *rows, int lines)
{
    g_autoptr(incidents_t) slow = incidents_find(report->profile, report->query);
    g_autoptr(GString) rest = g_string_new(NULL);
    write_phases(rest, report, slow->phases);
    slow_text_waits(rest, report, slow->waits, CLAMP(lines / 8, 2, WAITS_SHOWN));
    if (report->query->since)
        style_line(g_string_append_c(rest, '\n'), &report->screen, STYLE_FAINT,
                   "Only the whole run's slowest calls are kept. cygprof ctl DUMP clear starts afresh.");
    if (rows->len)
        write_rows(out, report, rows, lines - text_count_lines(rest));
    else if (report->query->function || report->query->parent)
        style_line(out, &report->screen, STYLE_PLAIN,
                   "No such call was kept: that takes one of %s that has ended.",
                   number_duration(DUMP_SLOW_LEAST_NS).text);
    else
        style_line(out, &report->screen, STYLE_PLAIN, "No call stands out.");
    g_string_append(out, rest->str);
}

static const struct view VIEW_IDLE = {.name = "waits", .fields = WAIT_FIELDS, .rows = wait_rows};

const struct view VIEW_SLOW = {
    .name = "slow",
    .key = "slow_calls",
    .caption = "Slow calls",
    .fields = FIELDS,
    .csv_fields = CSV_FIELDS,
    .default_sort = COLUMN_DURATION,
    .needs_paths = true,
    .needs_samples = true,
    .rows = slow_rows,
    .text = write_slow,
    .has_text_without_rows = true,
    .add_to_json = add_lists,
    .appendix = &VIEW_IDLE,
};
