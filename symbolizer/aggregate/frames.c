/* The nodes that time frames and GPU zones -> the profile's frame sets and zones. */
#include <math.h>

#include "symbolizer/aggregate/parts.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/model/frames.h"

/* Each name takes a pass over its tree. Only pools and reused trees can have more than a thread. */
enum { MOST_NAMES = 4 * DUMP_FRAME_NAMES };

static bool is_used(const struct node *node, enum dump_measure measure)
{
    return dump_measure_in(node->flags) == measure && node->figures.finished.count;
}

static void add_figures(struct figures *into, const struct node *node)
{
    figures_merge(into, &node->figures, false);
    into->calls = into->finished.count;
    into->carried = 0;
}

void aggregate_frames(struct profile *profile, const struct tree *tree)
{
    g_autoptr(GPtrArray) zones = g_ptr_array_new();
    FOR_EACH (struct node, node, tree->nodes) {
        if (!is_used(node, DUMP_MEASURE_GPU_ZONE))
            continue;
        struct gpu_zone *zone = frames_gpu_zone(profile, node->caller, node->function);
        add_figures(&zone->figures, node);
        gpu_counts_merge(&zone->counts, &node->gpu_counts);
        g_ptr_array_add(zones, node);
    }
    int names = 0;
    FOR_EACH (const struct node, node, tree->nodes) {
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
        frame_times_merge(&set->times, node->frame_times, 0, UINT_MAX);
        names++;
        FOR_EACH (const struct node, zone, names <= MOST_NAMES ? zones : NULL)
            tree_find_function(&set->gpu_sums, NULL, zone->function)->figures.self_ns +=
                zone->figures.self_ns;
    }
}

/* Where a node stands to the loop that makes the frames. */
enum place { PLACE_INSIDE, PLACE_LOOP, PLACE_ABOVE_LOOP };

/* The calls around the worst frames that are too few to be made once a frame, such as main, hold the loop. */
static enum place *find_places(const struct tree *tree, const struct node *frames)
{
    enum place *places = SCRATCH_NEW(enum place, tree->nodes->len);
    FOR_EACH (const struct slow_call, frame, tree->slow_calls)
        for (unsigned i = 0; frame->path == frames && i < frame->stack_count; i++) {
            const struct node *node = frame->stack[i];
            if (!node->dropped && node->figures.calls <= MAX(frames->figures.finished.count / 2, 1))
                places[node->id] = PLACE_LOOP;
        }
    FOR_EACH_BACKWARDS (const struct node, node, tree->nodes)
        if (places[node->id] && node->parent)
            places[node->parent->id] = PLACE_ABOVE_LOOP;
    return places;
}

/* Hangs what ran inside the loop under `top`, and returns where each node went. The loop's own time is the
 * frame's. */
static struct node **add_paths(struct tree *as_calls, struct node *top, const struct tree *tree,
                               const enum place *places)
{
    struct node **paths = SCRATCH_NEW(struct node *, tree->nodes->len);
    FOR_EACH (const struct node, node, tree->nodes) {
        struct node *parent = node->parent ? paths[node->parent->id] : NULL;
        if (node->dropped)
            continue;
        paths[node->id] =
            places[node->id] ? top : tree_find_function(as_calls, parent ? parent : top, node->function);
        if (places[node->id] != PLACE_ABOVE_LOOP)
            figures_merge_parts(&paths[node->id]->figures, &node->figures,
                                places[node->id] ? PART_SELF : PART_ALL);
    }
    return paths;
}

/* The tree has no waits outside any call, but they are what the calls' leave of the frames'. */
static void find_own_waits(const struct frame_set *set, struct node *top)
{
    double blocked_ns = moments_mean(&set->blocked.finished) * (double)top->figures.finished.count;
    FOR_EACH (const struct node, node, set->as_calls.nodes)
        blocked_ns -= node == top ? 0 : node->figures.self_off.blocked_ns;
    top->figures.self_off.blocked_ns = fmax(top->figures.self_off.blocked_ns, blocked_ns);
}

static void add_as_calls(struct frame_set *set, const struct tree *tree, const struct node *frames)
{
    struct node *top = tree_find_function(&set->as_calls, NULL, set->function);
    add_figures(&top->figures, frames);
    g_autofree enum place *places = find_places(tree, frames);
    g_autofree struct node **paths = add_paths(&set->as_calls, top, tree, places);
    find_own_waits(set, top);
    paths[frames->id] = top;
    FOR_EACH (const struct slow_call, call, tree->slow_calls)
        if (paths[call->path->id])
            slow_call_copy(&set->as_calls, call, paths);
    for (unsigned i = set->as_calls.slow_calls->len; i-- > 0;) {
        struct slow_call *call = set->as_calls.slow_calls->pdata[i];
        call->depth = call->stack_count = 0;
        if (!call->number || call->path != top)
            g_ptr_array_remove_index_fast(set->as_calls.slow_calls, i);
    }
    slow_calls_trim(set->as_calls.slow_calls);
}

void aggregate_frames_as_calls(struct profile *profile, const struct tree *tree)
{
    g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);
    FOR_EACH (const struct slow_call, call, tree->slow_calls)
        if (is_used(call->path, DUMP_MEASURE_FRAME) && g_hash_table_size(done) < MOST_NAMES &&
            g_hash_table_add(done, (void *)call->path))
            add_as_calls(frames_set(profile, call->path->function), tree, call->path);
}
