/* The slow calls, each beside a typical call, and apart from them the waits for work. */
#include <json.h>
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/views/incidents.h"
#include "symbolizer/views/ink.h"

enum { WAITS_SHOWN = 4, PHASES_SHOWN = 3, LEAST_ROWS = 2, MOST_MINOR_ROWS = 3 };

static const enum column_id FIELDS[] = {COLUMNS_OF_EDGE, COLUMN_PID,      COLUMN_TID,       COLUMN_THREAD,
                                        COLUMN_START,    COLUMN_DURATION, COLUMN_P50,       COLUMN_CULPRIT,
                                        COLUMN_CAUSE,    COLUMN_BLOCKED,  COLUMN_PREEMPTED, COLUMN_FAULTS,
                                        COLUMN_SUMMARY,  COLUMN_STACK,    COLUMN_END};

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
    g_autoptr(slow_t) slow = slow_find(report->profile, report->query);
    GArray *rows = rows_new();
    g_array_set_clear_func(rows, row_clear);
    for (unsigned i = 0; i < slow->incidents->len; i++) {
        struct verdict *verdict = &g_array_index(slow->incidents, struct verdict, i);
        const struct path *path = verdict->call->path;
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
    g_autoptr(slow_t) slow = slow_find(report->profile, report->query);
    return incidents_wait_rows(slow->waits);
}

static json_object *of_ns(double ns)
{
    return isnan(ns) ? NULL : json_object_new_uint64(number_round(ns));
}

static json_object *of_step(const struct step *step, const struct step *parent)
{
    json_object *object = json_object_new_object();
    json_object_object_add(object, "function", json_object_new_string(step->path->function->symbol.name));
    json_object_object_add(object, "parent", json_object_new_string(parent->path->function->symbol.name));
    json_object_object_add(object, "depth", json_object_new_uint64(step->depth));
    json_object_object_add(object, "calls",
                           step->seen.calls ? json_object_new_uint64(step->seen.calls) : NULL);
    json_object_object_add(object, "total_ns", of_ns(step->total_ns > 0 ? step->total_ns : NAN));
    json_object_object_add(object, "self_ns", of_ns(step->seen.path ? step->seen.self_ns : NAN));
    g_autofree char *calls = g_strdup_printf("%.2f", step->usual_calls);
    json_object_object_add(object, "usual_calls",
                           isfinite(step->usual_calls)
                               ? json_object_new_double_s(step->usual_calls, g_strdelimit(calls, ",", '.'))
                               : NULL);
    json_object_object_add(object, "usual_total_ns", of_ns(step->usual_total_ns));
    json_object_object_add(object, "usual_self_ns", of_ns(step->usual_self_ns));
    return object;
}

static void add_lists(json_object *object, const struct row *row)
{
    const struct kept_call *call = row->verdict->call;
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
    json_object_object_add(object, "stack", stack);
    json_object_object_add(object, "native_stack", native);
    json_object_object_add(object, "children", children);
}

static void write_phases(GString *out, const struct report *report, const GArray *phases)
{
    unsigned shown = report->limit == LIMIT_NONE ? phases->len : MIN(phases->len, PHASES_SHOWN);
    if (shown == 0)
        return;
    g_string_append_c(out, '\n');
    ink_line(out, &report->screen, INK_STRONG,
             "Long, but interrupting nothing: --function NAME has their outlines");
    for (unsigned i = 0; i < shown; i++)
        incidents_write_words(out, &report->screen, "", &g_array_index(phases, struct verdict, i));
    if (shown < phases->len)
        ink_line(out, &report->screen, INK_FAINT, "and %u more", phases->len - shown);
}

static char *row_text(const struct report *report, const GArray *rows, unsigned index, bool in_full)
{
    GString *text = g_string_new(NULL);
    g_autofree char *label = g_strdup_printf("%u. ", index + 1);
    incidents_write_words(text, &report->screen, label, rows_at(rows, index)->verdict);
    if (in_full)
        incidents_write_details(text, report, (int)strlen(label), rows_at(rows, index)->verdict);
    if (in_full && index + 1 < rows->len)
        g_string_append_c(text, '\n');
    return g_string_free(text, FALSE);
}

/* Notable calls are shown in full while there is room, and the rest in a sentence each. */
static void write_rows(GString *out, const struct report *report, GArray *rows, int lines)
{
    view_cut(report, rows, rows->len);
    bool is_fitted = report->limit == LIMIT_DEFAULT, in_full = true;
    int last_line = ink_count_lines(out) + lines;
    for (unsigned i = 0, minor = 0; i < rows->len; i++) {
        bool is_notable = slow_is_notable(rows_at(rows, i)->verdict);
        size_t length = out->len;
        g_autofree char *full = row_text(report, rows, i, true), *brief = row_text(report, rows, i, false);
        g_string_append(out, full);
        in_full = i == 0 || !is_fitted ||
                  (in_full && is_notable &&
                   ink_count_lines(out) + MIN((int)(rows->len - i - 1), LEAST_ROWS) <= last_line);
        if (in_full)
            continue;
        g_string_append(g_string_truncate(out, length), brief);
        minor += !is_notable;
        if (i >= LEAST_ROWS && (ink_count_lines(out) > last_line || minor > MOST_MINOR_ROWS)) {
            g_string_truncate(out, length);
            g_array_set_size(rows, i);
        }
    }
    if (g_str_has_suffix(out->str, "\n\n"))
        g_string_truncate(out, out->len - 1);
}

static void write_slow(GString *out, const struct report *report, GArray *rows, int lines)
{
    g_autoptr(slow_t) slow = slow_find(report->profile, report->query);
    g_autoptr(GString) rest = g_string_new(NULL);
    write_phases(rest, report, slow->phases);
    incidents_write_waits(rest, report, slow->waits, CLAMP(lines / 8, 2, WAITS_SHOWN));
    if (report->query->since)
        ink_line(g_string_append_c(rest, '\n'), &report->screen, INK_FAINT,
                 "Only the whole run's slowest calls are kept. cygprof ctl DUMP clear starts afresh.");
    if (rows->len)
        write_rows(out, report, rows, lines - ink_count_lines(rest));
    else if (report->query->function || report->query->parent)
        ink_line(out, &report->screen, INK_PLAIN,
                 "No such call was kept: that takes one of %s that has ended.",
                 number_duration(DUMP_SLOW_LEAST_NS).text);
    else
        ink_line(out, &report->screen, INK_PLAIN, "No call stands out.");
    g_string_append(out, rest->str);
}

static const struct view VIEW_WAITS = {.name = "waits", .fields = WAIT_FIELDS, .rows = wait_rows};

const struct view VIEW_SLOW = {
    .name = "slow",
    .key = "slow_calls",
    .caption = "Slow calls",
    .fields = FIELDS,
    .default_sort = COLUMN_DURATION,
    .needs_paths = true,
    .needs_samples = true,
    .rows = slow_rows,
    .text = write_slow,
    .has_text_without_rows = true,
    .add_to_json = add_lists,
    .annex = &VIEW_WAITS,
};
