/* A timeline for Perfetto and other readers of Chrome's trace format. Each part writes tracks of its own. */
#include <math.h>

#include "symbolizer/analysis/timeline.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/export/flame.h"
#include "symbolizer/export/tracks.h"

/* About 500 MB, which is where browsers begin to give up. */
enum { MANY_CALLS = 5000000, VERDICT_NAME_COLUMNS = 80 };

static json_object *with(json_object *args, const char *key, json_object *value)
{
    args = args ? args : json_object_new_object();
    json_object_object_add(args, key, value);
    return args;
}

static json_object *with_number(json_object *args, const char *key, double value)
{
    return isnan(value) ? args : with(args, key, json_object_new_uint64(number_round(value)));
}

static json_object *with_flag(json_object *args, const char *key, bool value)
{
    return value ? with(args, key, json_object_new_boolean(true)) : args;
}

static GArray *slices_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct slice));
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

static void write_call(const struct timeline_call *call, void *data)
{
    struct tracer *tracer = data;
    struct timeline_lane *lane = call->lane;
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
                          .args = with_flag(NULL, "open", call->open)};
    if (slice.ns != call->measured_ns)
        slice.args = with_number(slice.args, "measured_ns", (double)call->measured_ns);
    (call->overlaps ? tracks_loose_slice : tracks_slice)(tracer->tracks,
                                                         (struct track){tracer->pid, lane->track}, &slice);
    tracer->calls++;
}

static void write_traces(struct tracks *tracks, const struct report *report)
{
    struct tracer tracer = {.tracks = tracks};
    for (unsigned i = 0; i < report->profile->processes->len; i++) {
        const struct process *process = report->profile->processes->pdata[i];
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

/* A hang is in no slow call, since it never ended. */
static void write_open_calls(struct tracks *tracks, const struct report *report)
{
    const struct query *query = report->query;
    for (unsigned i = 0; i < report->profile->threads->len; i++) {
        const struct thread *thread = report->profile->threads->pdata[i];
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
    static const enum column_id flags[] = {COLUMN_FOLDED, COLUMN_CUT, COLUMN_UNSPLIT, COLUMN_PARTIAL};
    json_object *args = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        struct cell cell = cell_get(row, numbers[i]);
        if (cell.known)
            args = with(args, column_get(numbers[i])->key, json_object_new_uint64(cell.number));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        args = with_flag(args, column_get(flags[i])->key, cell_get(row, flags[i]).number);
    return args;
}

static void write_totals(struct tracks *tracks, const struct report *report)
{
    if (g_hash_table_size(report->profile->traces) == report->profile->processes->len)
        return;
    g_autoptr(GArray) rows = flame_rows(report);
    g_autoptr(GArray) slices = g_array_set_size(slices_new(), rows->len);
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
    write_traces,
    write_open_calls,
    write_totals,
};

static void write_chrome(FILE *out, const struct report *report)
{
    struct tracks *tracks = tracks_begin(out, report);
    for (size_t i = 0; i < G_N_ELEMENTS(PARTS); i++)
        PARTS[i](tracks, report);
    tracks_end(tracks);
}

const struct format FORMAT_CHROME = {
    .name = "chrome", .write = write_chrome, .view = &VIEW_TREE, .is_whole = true, .needs_traces = true};
