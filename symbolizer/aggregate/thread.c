/* One thread's tree -> the profile's edges, paths and threads. aggregate_thread(), at the end, has the steps.
 */
#include <math.h>

#include "symbolizer/aggregate/parts.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/model/frames.h"
#include "symbolizer/model/samples.h"
#include "symbolizer/query/adoption.h"
#include "symbolizer/query/filter.h"
#include "symbolizer/query/plumbing.h"

/* A function's other figures are added up from its edges at the end, which is cheaper than node by node. */
static void add_edges(struct profile *profile, const struct tree *tree, bool has_tenants)
{
    FOR_EACH (const struct node, node, tree->nodes) {
        if (node->dropped)
            continue;
        struct edge *edge = profile_edge(profile, node->caller, node->function);
        figures_merge(&edge->figures, &node->figures, node_is(node, DUMP_NODE_EDGE_NESTED));
        samples_merge(&edge->samples, node->samples);
        edge->is_adopted |= node->adopted;
        /* A sampled path does not say which of a tree's tenants it is of. */
        edge->spread_unknown |= has_tenants && figures_sampled_ns(&node->figures) > 0;
        if (!node_is(node, DUMP_NODE_FUNCTION_NESTED)) {
            edge->outermost_ns += node->figures.total_ns;
            figures_merge_parts(&node->function->figures, &node->figures, PART_TOTAL);
        }
    }
}

static void add_process_edges(struct profile *profile, const struct recording *recording,
                              const struct tree *tree)
{
    const struct process *youngest = recording_process(recording, 0);
    FOR_EACH_ROW (const struct process, process, recording->processes)
        youngest = process->born_unix_ns > youngest->born_unix_ns ? process : youngest;
    struct process_edge blank = {
        .pid = youngest->pid,
        .born_unix_ns = youngest->born_unix_ns,
        .pooled = recording->pooling ? number_add(recording->processes->len, recording->unlisted) : 0,
        .may_take_back =
            recording->caveats.processes[CONDITION_HAS_THRESHOLD] && youngest->state == RECORD_RUNNING};
    /* A process that comes twice must still have one row for each edge. */
    g_autofree char *identity =
        g_strdup_printf("%u %ju %ju", blank.pid, (uintmax_t)blank.born_unix_ns, (uintmax_t)blank.pooled);
    uint64_t owner = g_quark_from_string(identity);
    FOR_EACH (const struct node, node, tree->nodes) {
        if (node->dropped)
            continue;
        blank.edge = profile_edge(profile, node->caller, node->function);
        unsigned row = pairs_row(profile->row_index, profile->process_edges, owner << 32 | blank.edge->id);
        struct process_edge *sum = &g_array_index(profile->process_edges, struct process_edge, row);
        if (!sum->edge)
            *sum = blank;
        struct figures timed = figures_as_timed(&node->figures);
        figures_merge(&sum->figures, &timed, node_is(node, DUMP_NODE_EDGE_NESTED));
    }
}

/* Only an edge's unsplit nodes can be nested in others of the same path. */
static bool is_nested_in_path(const struct node *node)
{
    return node_is(node, DUMP_NODE_UNSPLIT) && node_is(node, DUMP_NODE_EDGE_NESTED);
}

/* `paths` is what tree_match() gave for the profile's tree. */
static void add_paths(struct profile *profile, const struct tree *tree, struct node *const *paths,
                      uint32_t tenants)
{
    FOR_EACH (const struct node, node, tree->nodes) {
        struct node *path = paths[node->id];
        if (!path)
            continue;
        figures_merge(&path->figures, &node->figures, is_nested_in_path(node));
        path->adopted |= node->adopted;
        path->threads += tenants;
        path->begins_process |= node->figures.calls && node->parent && !node->parent->figures.calls &&
                                !node->parent->figures.self_off.waits;
        path->flags |= node->flags & (DUMP_NODE_CUT | DUMP_NODE_REPEAT);
        path->ended_ns = node->open ? INFINITY : fmax(path->ended_ns, node->ended_ns);
    }
    GPtrArray *slow_calls = profile->tree.slow_calls;
    unsigned before = slow_calls->len;
    FOR_EACH (const struct slow_call, call, tree->slow_calls)
        if (paths[call->path->id])
            slow_call_copy(&profile->tree, call, paths);
    if (slow_calls->len / DUMP_SLOW_MOST > before / DUMP_SLOW_MOST)
        slow_calls_trim(slow_calls);
}

/* `spreads` are those of the thread's edges, or NULL if they are unknown. */
static void add_path_spreads(struct profile *profile, const struct recorded_thread *thread,
                             struct node *const *paths, const GArray *spreads)
{
    struct part {
        struct node *path;
        uint64_t calls;
        double ns;
    };
    g_autoptr(GArray) parts = ARRAY_NEW(part, NULL);
    g_autoptr(GHashTable) index = pairs_new_for_rows();
    FOR_EACH (const struct node, node, thread->tree.nodes) {
        if (node->dropped)
            continue;
        if (figures_are_empty(&node->figures))
            continue;
        unsigned row = pairs_row(index, parts, paths[node->id]->id);
        struct part *part = &g_array_index(parts, struct part, row);
        part->path = paths[node->id];
        part->calls += node->figures.calls;
        part->ns += is_nested_in_path(node) ? 0 : node->figures.total_ns;
    }

    /* Threads that shared a tree are told apart only by edge. */
    g_autoptr(GHashTable) edges = pairs_new(NULL);
    FOR_EACH_ROW (struct spread, spread, thread->tenants > 1 ? spreads : NULL)
        PAIRS_PUT(edges, spread->function, spread->caller, spread);
    FOR_EACH_ROW (const struct part, part, parts) {
        struct node *path = part->path;
        const struct spread *edge = PAIRS_GET(edges, path->function, path->caller);
        if (thread->tenants == 1)
            moments_add(&path->spread, part->ns);
        else if (edge && edge->calls == part->calls && !path->function->spreads_unknown &&
                 !profile_edge(profile, path->caller, path->function)->spread_unknown)
            moments_merge(&path->spread, &edge->totals);
        else
            path->spread_unknown = true;
    }
}

static void add_share(struct function *function, const struct thread *thread, const struct figures *figures)
{
    GArray *shares = function->shares = function->shares ? function->shares : ARRAY_NEW(share, NULL);
    bool is_timed = figures_have_durations(figures);
    struct share share = {.thread = thread,
                          .calls = figures->calls,
                          .total_ns = figures->total_ns + figures->estimate.beneath_ns,
                          .p50_ns = is_timed ? figures_supported_percentile(figures, 500) : NAN,
                          .p99_ns = is_timed ? figures_supported_percentile(figures, 990) : NAN,
                          .max_ns = is_timed ? figures->finished.max_ns : NAN,
                          .partial = figures->partial,
                          .estimate = figures->estimate};
    unsigned at = shares->len;
    while (at > 0 && g_array_index(shares, struct share, at - 1).total_ns < share.total_ns)
        at--;
    g_array_insert_val(shares, at, share);
    function->unlisted_shares += shares->len > SHARES_KEPT;
    g_array_set_size(shares, MIN(shares->len, SHARES_KEPT));
}

static void add_shares(const struct thread *thread, const struct tree *tree)
{
    struct tree sums = tree_new();
    FOR_EACH (const struct node, node, tree->nodes)
        if (!node->dropped && !figures_are_empty(&node->figures))
            figures_merge(&tree_find_function(&sums, NULL, node->function)->figures, &node->figures,
                          node_is(node, DUMP_NODE_FUNCTION_NESTED));
    FOR_EACH (const struct node, sum, sums.nodes)
        add_share(sum->function, thread, &sum->figures);
    tree_clear(&sums);
}

static int longest_first(const void *a, const void *b)
{
    return NUMBER_ORDER(((const struct open_call *)b)->open_ns, ((const struct open_call *)a)->open_ns);
}

static void note_last_call(struct thread *thread, const struct node *node)
{
    struct last_call call = {node->function, node->caller,
                             fmax(thread->process->wall_ns - node->ended_ns, 0)};
    unsigned at = thread->last_call_count;
    thread->last_call_count = MIN(at + 1, LAST_CALLS_KEPT);
    for (; at > 0 && thread->last_calls[at - 1].ago_ns > call.ago_ns; at--)
        if (at < LAST_CALLS_KEPT)
            thread->last_calls[at] = thread->last_calls[at - 1];
    if (at < LAST_CALLS_KEPT)
        thread->last_calls[at] = call;
}

/* Its figures are those of the calls that --function and --parent choose; with neither, the counts and self
 * times of all. */
static void describe_thread(struct thread *thread, const struct query *query, const struct tree *tree)
{
    g_autoptr(GHashTable) self_ns = pairs_new(g_free);
    FOR_EACH (const struct node, node, tree->nodes) {
        if (node->dropped)
            continue;
        if (node->open)
            g_array_append_vals(thread->open_calls, &(struct open_call){node->function, node->open_ns}, 1);
        if (node->ended_ns > 0 && !thread->is_pooled)
            note_last_call(thread, node);
        if (!query_chooses(query, node->caller, node->function))
            continue;
        struct figures part = node->figures;
        if (query->function || query->parent) {
            unsigned nested = query->parent ? DUMP_NODE_EDGE_NESTED : DUMP_NODE_FUNCTION_NESTED;
            figures_merge(&thread->figures, &part, node_is(node, nested));
        } else {
            part.total_ns = part.self_ns;
            part.total_off = part.self_off;
            part.estimate.total_ns = part.estimate.self_ns;
            part.estimate.beneath_ns = 0;
            part.overhead_ns = 0;
            part.histogram = (struct histogram){0};
            part.tail = part.windows = NULL;
            figures_merge(&thread->figures, &part, false);
        }
        *PAIRS_VALUE(double, self_ns, node->function, 0) += part.self_ns;
    }
    double most_ns = 0;
    FOR_EACH (const struct node, node, tree->nodes) {
        const double *ns = PAIRS_GET(self_ns, node->function, 0);
        if (ns && *ns > most_ns) {
            most_ns = *ns;
            thread->busiest = node->function;
        }
    }
    g_array_sort(thread->open_calls, longest_first);
}

/* Slow calls and single frames have known their process by its place in the recording. */
static void link_processes(const struct tree *tree, struct process *const *processes, unsigned count)
{
    FOR_EACH (struct slow_call, call, tree->slow_calls)
        call->process = processes[call->process_index % count];
    FOR_EACH (const struct node, node, tree->nodes)
        FOR_EACH_ROW (struct frame_time, time, node->frame_times)
            time->process = processes[time->process_index % count];
}

static void apply_filters(struct profile *profile, const struct query *query, bool has_plumbing,
                          struct recorded_thread *recorded)
{
    struct tree *tree = &recorded->tree;
    tree_drop_index(tree);
    bool changes = query_changes_trees(query) || has_plumbing;
    g_autofree struct node **hosts = adoption_graft(tree, changes);
    if (hosts && recorded->tenants > 1)
        adoption_move_spreads(profile, recorded->spreads, false);
    if (query->under)
        filter_under(tree);
    if (query->hide || has_plumbing)
        filter_hide(tree);
    if (changes)
        filter_finish(tree);
    if (hosts)
        filter_set_nesting(tree, hosts);
    /* Frames and GPU zones are no calls. */
    FOR_EACH (struct node, node, tree->nodes)
        node->dropped |= dump_measure_in(node->flags) != DUMP_MEASURE_CALLS;
}

GArray *aggregate_thread(struct profile *profile, const struct query *query,
                         const struct recording *recording, struct recorded_thread *recorded)
{
    unsigned count = recording->processes->len;
    struct process *const *processes =
        (struct process **)profile->processes->pdata + profile->processes->len - count;
    struct thread *thread = g_new(struct thread, 1);
    *thread = (struct thread){.process = processes[0],
                              .tid = recorded->tid,
                              .has_ended = recorded->has_ended,
                              .is_pooled = recording->pooling,
                              .tenants = recorded->tenants,
                              .name = g_strdup(recorded->name),
                              .open_calls = ARRAY_NEW(open_call, NULL)};
    g_ptr_array_add(profile->threads, thread);

    recording_load_tree(recording, recorded);
    struct tree *tree = &recorded->tree;
    link_processes(tree, processes, count);
    aggregate_frames(profile, tree);
    aggregate_tags(profile, tree);
    bool has_plumbing = plumbing_prepare(tree);
    aggregate_spells(profile, query, tree);
    apply_filters(profile, query, has_plumbing, recorded);
    if (query->wants_paths)
        aggregate_frames_as_calls(profile, tree);
    add_edges(profile, tree, recorded->tenants > 1 && !recording->pooling);
    if (query->wants_process_edges)
        add_process_edges(profile, recording, tree);
    /* The summary too needs paths, to tell waits from incidents; but there can be very many unsplit ones. */
    g_autofree struct node **paths =
        tree_match(&profile->tree, tree, query->wants_paths ? MATCH_PATHS : MATCH_SPLIT);
    add_paths(profile, tree, paths, recorded->tenants);
    if (query->wants_shares)
        add_shares(thread, tree);
    describe_thread(thread, query, tree);

    GArray *spreads = recorded_thread_spreads(recorded, query_changes_trees(query));
    bool is_unknown = recorded->spread_unknown || (recorded->tenants > 1 && query_changes_trees(query));
    spreads_add_threads(profile, spreads, is_unknown);
    if (query->wants_paths)
        add_path_spreads(profile, recorded, paths, is_unknown ? NULL : spreads);
    tree_clear(tree);
    return spreads;
}
