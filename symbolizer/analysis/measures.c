#include "symbolizer/analysis/measures.h"

#include <math.h>
#include <string.h>

#include "symbolizer/analysis/keep.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"

/* Each name takes a pass over its tree. Only pools and reused trees can have more than a thread. */
enum { MOST_NAMES = 4 * DUMP_FRAME_NAMES };

static struct frame_time time_of(const struct records *records, const struct dump_frame *raw,
                                 struct function *const *functions)
{
    double tick_ns = records->ns_per_tick;
    int zone = raw->gpu_lacking ? RECORD_NONE : records_function_at(records, raw->gpu_zone);
    bool has_cpu = !(records->header->flags & DUMP_HEADER_NO_USAGE), has_gpu = zone != RECORD_NONE;
    return (struct frame_time){
        .tid = raw->tid,
        .number = raw->number,
        .start_ns = (double)number_less(raw->start_ticks, records->start_ticks) * tick_ns,
        .ns = (double)raw->ticks * tick_ns,
        .cpu_ns = has_cpu ? (double)MIN(raw->cpu_ticks, raw->ticks) * tick_ns : NAN,
        .gpu_ns = has_gpu ? (double)raw->gpu_ticks * tick_ns : NAN,
        .gpu_zone = has_gpu ? functions[zone] : NULL,
        .gpu_zone_ns = has_gpu ? (double)MIN(raw->gpu_zone_ticks, raw->gpu_ticks) * tick_ns : NAN,
    };
}

void measures_read(struct call_node *node, const struct records *records, const struct record_node *record,
                   struct function *const *functions)
{
    if (record->gpu_counts) {
        node->gpu_counts.calls = record->gpu_counts->calls;
        memcpy(node->gpu_counts.counts, record->gpu_counts->counts, sizeof node->gpu_counts.counts);
    }
    if (!record->frames)
        return;
    node->frame_times = node->frame_times ? node->frame_times : frame_times_new();
    for (size_t i = 0; i < G_N_ELEMENTS(record->frames->frames); i++) {
        struct frame_time time = time_of(records, &record->frames->frames[i], functions);
        if (time.number)
            g_array_append_val(node->frame_times, time);
    }
    frame_times_tidy(node->frame_times);
}

void measures_pool(struct call_node *into, const struct call_node *from, unsigned first_process,
                   unsigned most)
{
    gpu_counts_merge(&into->gpu_counts, &from->gpu_counts);
    if (!from->frame_times)
        return;
    into->frame_times = into->frame_times ? into->frame_times : frame_times_new();
    for (unsigned i = 0; i < from->frame_times->len; i++) {
        struct frame_time time = *frame_times_at(from->frame_times, i);
        if (time.process_index >= most - first_process)
            continue;
        time.process_index += first_process;
        g_array_append_val(into->frame_times, time);
    }
    frame_times_tidy(into->frame_times);
}

void measures_subtract(struct call_node *later, const struct call_node *earlier)
{
    struct gpu_counts *counts = &later->gpu_counts;
    counts->calls = number_less(counts->calls, earlier->gpu_counts.calls);
    for (int i = 0; i < DUMP_GPU_COUNTS; i++)
        counts->counts[i] = number_less(counts->counts[i], earlier->gpu_counts.counts[i]);
    if (!later->frame_times || !earlier->frame_times || !earlier->frame_times->len)
        return;
    /* A frame's end cannot be set against the snapshot's time, since its duration leaves the library's pauses
     * out. */
    const struct frame_time *last = frame_times_at(earlier->frame_times, earlier->frame_times->len - 1);
    for (unsigned i = later->frame_times->len; i-- > 0;) {
        const struct frame_time *time = frame_times_at(later->frame_times, i);
        if (time->tid == last->tid ? time->number <= last->number : time->start_ns < last->start_ns)
            g_array_remove_index(later->frame_times, i);
    }
}

void measures_move_start(struct call_node *node, double before_ns)
{
    for (unsigned i = 0; node->frame_times && i < node->frame_times->len; i++)
        frame_times_at(node->frame_times, i)->start_ns -= before_ns;
}

static bool is_used(const struct call_node *node, enum dump_measure measure)
{
    return dump_measure_in(node->flags) == measure && node->figures.finished.count;
}

static void add_figures(struct figures *into, const struct call_node *node)
{
    figures_merge(into, &node->figures, false);
    into->calls = into->finished.count;
    into->carried = 0;
}

static void add_times(struct frame_set *set, const GArray *times, struct process *const *processes,
                      unsigned count)
{
    for (unsigned i = 0; times && i < times->len; i++) {
        struct frame_time time = *frame_times_at(times, i);
        time.process = processes[time.process_index % count];
        g_array_append_val(set->times, time);
    }
    frame_times_tidy(set->times);
}

static void add_gpu_self(struct frame_set *set, const GPtrArray *zones)
{
    for (unsigned i = 0; i < zones->len; i++) {
        const struct call_node *node = zones->pdata[i];
        double *ns = g_hash_table_lookup(set->gpu_self_ns, node->function);
        if (!ns)
            g_hash_table_insert(set->gpu_self_ns, node->function, ns = g_new0(double, 1));
        *ns += node->figures.self_ns;
    }
}

void measures_add(struct profile *profile, const GArray *tree, unsigned process_count)
{
    g_autoptr(GPtrArray) zones = g_ptr_array_new();
    for (int i = 0; i < calltree_size(tree); i++) {
        struct call_node *node = calltree_at(tree, i);
        if (!is_used(node, DUMP_MEASURE_GPU_ZONE))
            continue;
        struct gpu_zone *zone = frames_gpu_zone(profile, node->caller, node->function);
        add_figures(&zone->figures, node);
        gpu_counts_merge(&zone->counts, &node->gpu_counts);
        g_ptr_array_add(zones, node);
    }
    struct process *const *end = (struct process **)profile->processes->pdata + profile->processes->len;
    for (int i = 0, names = 0; i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        if (is_used(node, DUMP_MEASURE_CPU))
            add_figures(&frames_set(profile, node->function)->cpu, node);
        if (is_used(node, DUMP_MEASURE_BLOCKED))
            add_figures(&frames_set(profile, node->function)->blocked, node);
        if (is_used(node, DUMP_MEASURE_GPU))
            add_figures(&frames_set(profile, node->function)->gpu, node);
        if (!is_used(node, DUMP_MEASURE_FRAME))
            continue;
        struct frame_set *set = frames_set(profile, node->function);
        add_figures(&set->frames, node);
        add_times(set, node->frame_times, end - process_count, process_count);
        if (names++ < MOST_NAMES)
            add_gpu_self(set, zones);
    }
}

void measures_drop(GArray *tree)
{
    for (int i = 0; i < calltree_size(tree); i++)
        calltree_at(tree, i)->dropped |= dump_measure_in(calltree_at(tree, i)->flags) != DUMP_MEASURE_CALLS;
}

enum role { ROLE_INSIDE, ROLE_LOOP, ROLE_ABOVE_LOOP };

/* The calls around the worst frames that are too few to be made once a frame, such as main, hold the loop. */
static enum role *find_roles(const GArray *tree, const struct call_node *frames)
{
    enum role *roles = SCRATCH_NEW(enum role, tree->len);
    for (unsigned i = 0; i < frames->kept->len; i++) {
        const struct node_call *frame = &g_array_index(frames->kept, struct node_call, i);
        for (unsigned j = 0; j < frame->facts.stack_count; j++) {
            const struct call_node *node = calltree_at(tree, frame->stack[j]);
            if (!node->dropped && node->figures.calls <= MAX(frames->figures.finished.count / 2, 1))
                roles[frame->stack[j]] = ROLE_LOOP;
        }
    }
    for (int i = calltree_size(tree) - 1; i >= 0; i--)
        if (roles[i] && calltree_at(tree, i)->parent != CALL_NONE)
            roles[calltree_at(tree, i)->parent] = ROLE_ABOVE_LOOP;
    return roles;
}

/* Returns each node's path. The loop's own time is the frame's. */
static struct path **add_paths(struct profile *as_calls, struct path *top, const GArray *tree,
                               const enum role *roles)
{
    struct path **paths = SCRATCH_NEW(struct path *, tree->len);
    for (int i = 0; i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        struct path *parent = node->parent == CALL_NONE ? NULL : paths[node->parent];
        if (node->dropped)
            continue;
        paths[i] = roles[i] ? top : profile_path(as_calls, parent ? parent : top, node->function);
        if (!roles[i])
            figures_merge(&paths[i]->figures, &node->figures, false);
        if (roles[i] == ROLE_LOOP) {
            top->figures.self_ns += node->figures.self_ns;
            off_cpu_merge(&top->figures.self_off, &node->figures.self_off);
        }
    }
    return paths;
}

/* The tree has no waits outside any call, but they are what the calls' leave of the frames'. */
static void find_own_waits(const struct frame_set *set, struct path *top)
{
    double blocked_ns = moments_mean(&set->blocked.finished) * (double)top->figures.finished.count;
    for (unsigned i = top->id + 1; i < set->as_calls->paths->len; i++)
        blocked_ns -= ((const struct path *)set->as_calls->paths->pdata[i])->figures.self_off.blocked_ns;
    top->figures.self_off.blocked_ns = fmax(top->figures.self_off.blocked_ns, blocked_ns);
}

static void add_as_calls(struct frame_set *set, const struct process *process, const GArray *tree, int index)
{
    const struct call_node *frames = calltree_at(tree, index);
    struct path *top = profile_path(set->as_calls, NULL, set->function);
    add_figures(&top->figures, frames);
    g_autofree enum role *roles = find_roles(tree, frames);
    g_autofree struct path **paths = add_paths(set->as_calls, top, tree, roles);
    find_own_waits(set, top);
    paths[index] = top;
    keep_add(set->as_calls, process, tree, paths);
    GPtrArray *kept = set->as_calls->kept_calls;
    for (unsigned i = kept->len; i-- > 0;) {
        struct kept_call *call = kept->pdata[i];
        call->depth = call->stack_count = 0;
        if (!call->number || call->path != top)
            g_ptr_array_remove_index_fast(kept, i);
    }
    kept_trim(kept);
}

void measures_add_as_calls(struct profile *profile, const struct process *process, const GArray *tree)
{
    for (int i = 0, names = 0; i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        if (is_used(node, DUMP_MEASURE_FRAME) && node->kept && node->kept->len && names++ < MOST_NAMES)
            add_as_calls(frames_set(profile, node->function), process, tree, i);
    }
}
