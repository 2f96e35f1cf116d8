/* A timeline for Perfetto and other readers of Chrome's trace format. Each part writes tracks of its own. */
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/explain/incidents.h"
#include "symbolizer/export/chrome_counters.h"
#include "symbolizer/export/flame.h"
#include "symbolizer/export/formats.h"
#include "symbolizer/export/timeline.h"
#include "symbolizer/export/tracks.h"
#include "symbolizer/model/tags.h"

/* About 500 MB, which is where browsers begin to give up. */
enum { MANY_CALLS = 5000000, VERDICT_NAME_COLUMNS = 80 };

static json_object *with(json_object *args, const char *key, json_object *value)
{
    args = args ? args : json_object_new_object();
    json_put(args, key, value);
    return args;
}

static json_object *with_number(json_object *args, const char *key, double value)
{
    return isnan(value) ? args : with(args, key, json_ns(value));
}

static json_object *with_flag(json_object *args, const char *key, bool value)
{
    return value ? with(args, key, json_object_new_boolean(true)) : args;
}

static json_object *with_tags(json_object *args, char *const *tags)
{
    json_object *object = tags_json(tags);
    if (json_object_object_length(object))
        return with(args, "tags", object);
    json_object_put(object);
    return args;
}

/* NULL if it kept none. */
static const struct trace *trace_of(const struct report *report, const struct process *process)
{
    return g_hash_table_lookup(report->profile->traces, process);
}

struct tracer {
    struct tracks *tracks;
    uint32_t pid;
    uint64_t start_ns, calls;
};

/* A span has a row of the process's, and each stretch in it lies beside its thread, with an arrow to the
 * next. */
static void write_span(struct tracer *tracer, const struct timeline_call *call)
{
    struct timeline_lane *lane = call->lane;
    if (!lane->span_track) {
        g_autofree char *name =
            g_strdup_printf("%s %u: in spans", lane->name ? lane->name : "thread", lane->tid);
        lane->span_track = tracks_add(tracer->tracks, (struct track){tracer->pid, 0}, name).tid;
    }
    uint64_t number = call->tags && !*call->tags[0] ? g_ascii_strtoull(call->tags[1] + 1, NULL, 10) : 0;
    struct slice slice = {.function = call->function,
                          .category = call->is_span ? "span" : "in span",
                          .start_ns = tracer->start_ns + call->start_ns,
                          .ns = call->end_ns - call->start_ns,
                          .args = with(with_tags(NULL, call->tags), "span",
                                       json_object_new_uint64(number & ((UINT64_C(1) << 52) - 1))),
                          .flow = number ^ (uint64_t)tracer->pid << 20};
    (call->is_span ? tracks_loose_slice
                   : tracks_slice)(tracer->tracks, (struct track){tracer->pid, lane->span_track}, &slice);
}

static void write_call(const struct timeline_call *call, void *data)
{
    struct tracer *tracer = data;
    struct timeline_lane *lane = call->lane;
    tracer->calls++;
    if (call->is_span || call->is_stretch)
        return write_span(tracer, call);
    if (!lane->track) {
        const char *name = lane->name ? lane->name : "thread";
        g_autofree char *handlers = g_strdup_printf("%s %u: signal handlers", name, lane->tid);
        struct track track = {tracer->pid, lane->is_of_handlers ? 0 : lane->tid};
        lane->track = tracks_add(tracer->tracks, track, lane->is_of_handlers ? handlers : name).tid;
    }
    struct slice slice = {.function = call->function,
                          .category = "call",
                          .start_ns = tracer->start_ns + call->start_ns,
                          .ns = call->end_ns - call->start_ns,
                          .args = with_flag(with_tags(NULL, call->tags), "open", call->open)};
    if (slice.ns != call->measured_ns)
        slice.args = with_number(slice.args, "measured_ns", (double)call->measured_ns);
    (call->overlaps ? tracks_loose_slice : tracks_slice)(tracer->tracks,
                                                         (struct track){tracer->pid, lane->track}, &slice);
}

static void write_traces(struct tracks *tracks, const struct report *report)
{
    struct tracer tracer = {.tracks = tracks};
    FOR_EACH (const struct process, process, report->profile->processes) {
        if (!trace_of(report, process))
            continue;
        tracer.pid = tracks_pid(tracks, process);
        tracer.start_ns = tracks_start_ns(tracks, process);
        g_autoptr(GError) error = NULL;
        if (!timeline_visit(process, trace_of(report, process), report->query, write_call, &tracer, &error))
            report_warn(report, "The timeline of %s (pid %u) may lack calls: %s", process->name, process->pid,
                        error->message);
    }
    if (tracer.calls > MANY_CALLS)
        report_warn(
            report,
            "The timeline has %s calls, which may be too many for a browser. Choose some with --under, "
            "--hide or --thread, or give CYGPROF_TRACE a duration.",
            number_count(tracer.calls).text);
}

static struct slice slice_of_step(const struct verdict *verdict, const struct step *step)
{
    struct slice slice = {.function = step->path->function,
                          .category = step->depth ? "outline" : "slow",
                          .ns = tracks_ns(step->total_ns),
                          .depth = step->depth};
    if (step->depth) {
        slice.args = with_flag(NULL, "laid_out", true);
        slice.args = with_number(slice.args, "calls", step->seen.calls ? (double)step->seen.calls : NAN);
        slice.args = with_number(slice.args, "usual_ns", step->usual_total_ns);
    } else {
        g_autofree char *words = verdict_sentence(verdict, VERDICT_NAME_COLUMNS);
        slice.args = with(with_tags(NULL, verdict->call->tags), "verdict", json_object_new_string(words));
        slice.args = with(slice.args, "cause", json_object_new_string(verdict_cause_name(verdict)));
        slice.args = with_number(slice.args, "p50_ns", verdict->p50_ns);
    }
    return slice;
}

/* One thread's slow calls. Those that lie inside others take further rows. */
struct slow_row {
    struct track track;
    uint64_t free_ns;
};

static void write_slow_call(struct tracks *tracks, const struct verdict *verdict, GArray *rows)
{
    const struct slow_call *call = verdict->call;
    uint64_t start_ns = tracks_start_ns(tracks, call->process) + tracks_ns(call->start_ns + call->paused_ns);
    unsigned free = 0;
    while (free < rows->len && g_array_index(rows, struct slow_row, free).free_ns > start_ns)
        free++;
    if (free == rows->len) {
        g_autofree char *name =
            g_strdup_printf("%s %u: slow calls, with their insides laid out", call->thread_name, call->tid);
        struct track track = tracks_add(tracks, (struct track){tracks_pid(tracks, call->process), 0}, name);
        g_array_append_vals(rows, &(struct slow_row){track, 0}, 1);
    }
    g_autoptr(GArray) slices = ARRAY_NEW(slice, NULL);
    unsigned deepest = 0;
    for (unsigned i = 0; i < verdict->outline->len; i++) {
        const struct step *step = verdict_step(verdict, i);
        if (step->depth > deepest)
            continue;
        /* An outline also has what only typical calls did. */
        bool ran = step->depth == 0 || step->total_ns > 0;
        deepest = step->depth + ran;
        if (ran) {
            struct slice slice = slice_of_step(verdict, step);
            g_array_append_val(slices, slice);
        }
    }
    struct slow_row *row = &g_array_index(rows, struct slow_row, free);
    row->free_ns = tracks_lay_out(tracks, row->track, slices, start_ns);
}

static int earliest_first(const void *a, const void *b)
{
    return NUMBER_ORDER((*(struct verdict *const *)a)->call->start_ns,
                        (*(struct verdict *const *)b)->call->start_ns);
}

static void write_slow_calls(struct tracks *tracks, const struct report *report)
{
    g_autoptr(incidents_t) slow = incidents_find(report->profile, report->query);
    g_autoptr(GPtrArray) verdicts = g_ptr_array_new();
    const GArray *lists[] = {slow->incidents, slow->phases};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
        for (unsigned i = 0; i < lists[list]->len; i++)
            g_ptr_array_add(verdicts, &g_array_index(lists[list], struct verdict, i));
    g_ptr_array_sort(verdicts, earliest_first);
    g_autoptr(GHashTable) threads = pairs_new((GDestroyNotify)g_array_unref);
    for (unsigned i = 0; i < verdicts->len; i++) {
        const struct slow_call *call = ((struct verdict *)verdicts->pdata[i])->call;
        if (trace_of(report, call->process))
            continue;
        GArray *rows = PAIRS_GET(threads, call->process, call->tid);
        if (!rows) {
            rows = ARRAY_NEW(slow_row, NULL);
            PAIRS_PUT(threads, call->process, call->tid, rows);
        }
        write_slow_call(tracks, verdicts->pdata[i], rows);
    }
}

/* A hang is in no slow call, since it never ended. */
static void write_open_calls(struct tracks *tracks, const struct report *report)
{
    const struct query *query = report->query;
    FOR_EACH (const struct thread, thread, report->profile->threads) {
        const struct open_call *calls = (const struct open_call *)thread->open_calls->data;
        unsigned count = thread->open_calls->len;
        bool is_chosen = false;
        for (unsigned j = 0; j < count; j++)
            is_chosen |= query_chooses(query, j ? calls[j - 1].function : NULL, calls[j].function);
        if (!is_chosen || trace_of(report, thread->process))
            continue;
        g_autofree char *name = g_strdup_printf("%s %u: calls open at the end", thread->name, thread->tid);
        struct track track = tracks_add(tracks, (struct track){tracks_pid(tracks, thread->process), 0}, name);
        uint64_t zero_ns = tracks_start_ns(tracks, thread->process), start_ns = zero_ns;
        uint64_t end_ns = zero_ns + tracks_ns(thread->process->wall_ns);
        for (unsigned j = 0; j < count; j++) {
            uint64_t margins_ns = (uint64_t)TIMELINE_MARGIN_NS * 2 * (count - j);
            start_ns = MAX(start_ns + TIMELINE_MARGIN_NS, number_less(end_ns, tracks_ns(calls[j].open_ns)));
            tracks_slice(tracks, track,
                         &(struct slice){.function = calls[j].function,
                                         .category = "open",
                                         .start_ns = start_ns,
                                         .ns = number_less(end_ns + margins_ns, start_ns),
                                         .args = with_flag(NULL, "open", true)});
        }
    }
}

static json_object *args_of_row(const struct row *row)
{
    static const enum column_id numbers[] = {COLUMNS_OF_CALLS, COLUMN_P50, COLUMN_P99, COLUMN_MAX};
    static const enum column_id flags[] = {COLUMN_FOLDED, COLUMN_CUT, COLUMN_UNSPLIT, COLUMN_PARTIAL,
                                           COLUMN_ESTIMATED};
    json_object *args = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct cell cell = cell_get(row, numbers[i]);
        if (cell.known)
            args = with(args, column_get(numbers[i])->key, json_object_new_uint64(cell.number));
    }
    if (row->figures->estimate.calls)
        args = with(args, "estimated_calls", json_object_new_uint64(figures_all_calls(row->figures)));
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        args = with_flag(args, column_get(flags[i])->key, cell_get(row, flags[i]).number);
    return args;
}

static void write_totals(struct tracks *tracks, const struct report *report)
{
    if (g_hash_table_size(report->profile->traces) == report->profile->processes->len)
        return;
    g_autoptr(GArray) rows = flame_rows(report);
    g_autoptr(GArray) slices = g_array_set_size(ARRAY_NEW(slice, NULL), rows->len);
    g_autofree double *callees_ns = SCRATCH_NEW(double, rows->len + 1); /* by their depth */
    for (unsigned i = rows->len; i-- > 0;) {
        const struct row *row = rows_at(rows, i);
        double ns = callees_ns[row->depth + 1] + (row->figures ? row->figures->self_ns : 0);
        callees_ns[row->depth + 1] = 0;
        callees_ns[row->depth] += ns;
        g_array_index(slices, struct slice, i) =
            (struct slice){.function = row->function,
                           .name = FLAME_UNSPLIT,
                           .category = "total",
                           .ns = tracks_ns(ns),
                           .args = row->figures ? args_of_row(row) : NULL,
                           .depth = row->depth};
    }
    struct track track = {tracks_add_group(tracks, 0, "Totals: not a timeline"), 0};
    tracks_lay_out(tracks, tracks_add(tracks, track, "All calls, laid out from their totals"), slices, 0);
}

static void (*const PARTS[])(struct tracks *tracks, const struct report *report) = {
    write_traces, write_slow_calls, chrome_write_counters, write_open_calls, write_totals,
};

static void write_chrome(FILE *out, const struct report *report)
{
    struct tracks *tracks = tracks_begin(out, report);
    for (size_t i = 0; i < G_N_ELEMENTS(PARTS); i++)
        PARTS[i](tracks, report);
    tracks_end(tracks);
}

const struct format FORMAT_CHROME = {.name = "chrome",
                                     .files = "*.chrome,*.chrome.json,*.trace,*.trace.json",
                                     .write = write_chrome,
                                     .view = &VIEW_TREE,
                                     .is_whole = true,
                                     .needs_traces = true};
