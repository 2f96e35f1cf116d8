#include "symbolizer/model/tree.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/model/frames.h"
#include "symbolizer/model/samples.h"

void node_clear(void *node)
{
    struct node *own = node;
    figures_clear(&own->figures);
    g_clear_pointer(&own->frame_times, g_array_unref);
    g_clear_pointer(&own->samples, g_array_unref);
}

static void node_free(void *node)
{
    node_clear(node);
    g_free(node);
}

struct tree tree_new(void)
{
    return (struct tree){g_ptr_array_new_with_free_func(node_free),
                         g_ptr_array_new_with_free_func(slow_call_free), NULL};
}

void tree_drop_index(struct tree *tree)
{
    g_clear_pointer(&tree->index, g_hash_table_unref);
}

void tree_drop_measure(struct tree *tree, struct node *node)
{
    tree_drop_index(tree);
    node->flags &= ~(unsigned)DUMP_NODE_UNSPLIT;
    node->caller = NULL;
    node->dropped = true;
}

void tree_clear(struct tree *tree)
{
    tree_drop_index(tree);
    g_clear_pointer(&tree->nodes, g_ptr_array_unref);
    g_clear_pointer(&tree->slow_calls, g_ptr_array_unref);
}

struct node *tree_append(struct tree *tree, struct node *node)
{
    node->id = tree->nodes->len;
    g_ptr_array_add(tree->nodes, node);
    return node;
}

/* The flags that tell a node from others of its function in the same place. */
static unsigned kind_of(unsigned flags)
{
    unsigned unsplit = DUMP_NODE_UNSPLIT | DUMP_NODE_FUNCTION_NESTED | DUMP_NODE_EDGE_NESTED;
    return flags & ((flags & DUMP_NODE_UNSPLIT ? unsplit : 0) | DUMP_MEASURE_MASK << DUMP_MEASURE_SHIFT);
}

static guint node_hash(const void *key)
{
    const struct node *node = key;
    return pair_hash(&PAIR(node->function, node->parent ? (void *)node->parent : node->caller));
}

static gboolean node_equal(const void *a, const void *b)
{
    const struct node *one = a, *other = b;
    return one->function == other->function && one->parent == other->parent && one->caller == other->caller &&
           kind_of(one->flags) == kind_of(other->flags);
}

static struct node *find(struct tree *tree, struct node *parent, const struct node *like, enum tree_match how)
{
    if (!tree->index) {
        tree->index = g_hash_table_new(node_hash, node_equal);
        FOR_EACH (struct node, node, tree->nodes)
            g_hash_table_add(tree->index, node);
    }
    /* Most look-ups succeed, so only the fields that they compare are set. */
    struct node key;
    key.flags = how == MATCH_PATHS ? like->flags & DUMP_NODE_UNSPLIT : kind_of(like->flags);
    key.parent = parent;
    key.function = like->function;
    key.caller = node_is(like, DUMP_NODE_UNSPLIT) ? like->caller : parent ? parent->function : NULL;
    struct node *node = g_hash_table_lookup(tree->index, &key);
    if (!node && how != MATCH_EXISTING) {
        node = g_new(struct node, 1);
        *node = (struct node){
            .flags = key.flags, .parent = parent, .function = key.function, .caller = key.caller};
        g_hash_table_add(tree->index, tree_append(tree, node));
    }
    return node;
}

struct node *tree_find(struct tree *tree, struct node *parent, const struct node *like)
{
    return find(tree, parent, like, MATCH_ALL);
}

struct node **tree_match(struct tree *into, const struct tree *from, enum tree_match how)
{
    struct node **matches = SCRATCH_NEW(struct node *, from->nodes->len);
    FOR_EACH (const struct node, node, from->nodes) {
        struct node *parent = node->parent ? matches[node->parent->id] : NULL;
        bool is_left_out = how == MATCH_SPLIT ? node_is(node, DUMP_NODE_UNSPLIT)
                                              : how == MATCH_EXISTING && node->parent && !parent;
        if (!node->dropped && !is_left_out)
            matches[node->id] = find(into, parent, node, how);
    }
    return matches;
}

void gpu_counts_merge(struct gpu_counts *into, const struct gpu_counts *from)
{
    into->calls = number_add(into->calls, from->calls);
    for (int i = 0; i < DUMP_GPU_COUNTS; i++)
        into->counts[i] = number_add(into->counts[i], from->counts[i]);
}

void tree_merge(struct tree *into, const struct tree *from, unsigned first_process, unsigned most)
{
    g_autofree struct node **sums = tree_match(into, from, MATCH_ALL);
    FOR_EACH (const struct node, node, from->nodes) {
        struct node *sum = sums[node->id];
        sum->flags |= node->flags;
        sum->total_short |= node->total_short;
        sum->open |= node->open;
        sum->ended_ns = MAX(sum->ended_ns, node->ended_ns);
        figures_merge(&sum->figures, &node->figures, false);
        samples_merge(&sum->samples, node->samples);
        gpu_counts_merge(&sum->gpu_counts, &node->gpu_counts);
        frame_times_merge(&sum->frame_times, node->frame_times, first_process, most);
    }
    FOR_EACH (const struct slow_call, call, from->slow_calls)
        if (call->process_index < most - first_process)
            slow_call_copy(into, call, sums)->process_index += first_process;
}

void tree_subtract(struct tree *later, double tick_ns, const struct tree *earlier, double earlier_tick_ns)
{
    g_autofree struct node **nodes = tree_match(later, earlier, MATCH_EXISTING);
    tree_drop_index(later);
    FOR_EACH (const struct node, old, earlier->nodes) {
        struct node *node = nodes[old->id];
        if (!node)
            continue;
        figures_subtract(&node->figures, tick_ns, &old->figures, earlier_tick_ns);
        samples_subtract(node->samples, old->samples);
        frame_times_subtract(node->frame_times, old->frame_times);
        node->gpu_counts.calls = number_less(node->gpu_counts.calls, old->gpu_counts.calls);
        for (int i = 0; i < DUMP_GPU_COUNTS; i++)
            node->gpu_counts.counts[i] = number_less(node->gpu_counts.counts[i], old->gpu_counts.counts[i]);
    }
}

static bool has_ended_calls(const struct node *node)
{
    return node->figures.finished.count || node->figures.untimed;
}

void tree_move_start(struct tree *tree, double before_ns)
{
    FOR_EACH (struct node, node, tree->nodes) {
        node->ended_ns = has_ended_calls(node) ? fmax(node->ended_ns - before_ns, 0) : 0;
        FOR_EACH_ROW (struct frame_time, time, node->frame_times)
            time->start_ns -= before_ns;
    }
    for (unsigned i = tree->slow_calls->len; i-- > 0;) {
        struct slow_call *call = tree->slow_calls->pdata[i];
        call->start_ns -= before_ns;
        call->end_ns -= before_ns;
        /* The calls in a snapshot end no later than it does, give or take rounding. */
        if (!has_ended_calls(call->path) || call->end_ns + call->paused_ns < 1)
            g_ptr_array_remove_index(tree->slow_calls, i);
    }
}

struct function *node_reason_for_waits(const struct node *node, uint64_t waits, const struct node *top)
{
    enum { MOST_LEVELS = 64 };
    const struct node *reason = node;
    for (int i = 0; i < MOST_LEVELS && reason != top && reason->parent != top && reason->parent &&
                    !reason->parent->function->giver;
         i++) {
        const struct figures *above = &reason->parent->figures;
        if (above->calls / 2 > waits || above->calls < reason->figures.calls / 2 ||
            reason->figures.total_ns < above->total_ns / 2)
            break;
        reason = reason->parent;
    }
    return reason == node ? NULL : reason->function;
}

bool node_is_within_parent(const struct node *node)
{
    return node->parent && (!node->adopted || node->caller->kind == DUMP_KIND_SPAN);
}

struct tree_links *tree_links(const struct tree *tree)
{
    struct tree_links *links = SCRATCH_NEW(struct tree_links, tree->nodes->len + 1);
    FOR_EACH_BACKWARDS (const struct node, node, tree->nodes) {
        struct tree_links *above = &links[node->parent ? node->parent->id : tree->nodes->len];
        links[node->id].next_sibling = above->first_callee;
        above->first_callee = node;
    }
    return links;
}

double *tree_weights_ns(const struct tree *tree)
{
    bool any_adopted = false;
    FOR_EACH (const struct node, node, tree->nodes)
        any_adopted |= node->adopted;
    double *weights_ns = SCRATCH_NEW(double, tree->nodes->len);
    FOR_EACH_BACKWARDS (const struct node, node, tree->nodes) {
        double total_ns = node->figures.total_ns, sum_ns = weights_ns[node->id] + node->figures.self_ns;
        weights_ns[node->id] = !any_adopted || node_is(node, DUMP_NODE_UNSPLIT) ? total_ns
                               : node_is(node, DUMP_NODE_CUT)                   ? fmax(sum_ns, total_ns)
                                                                                : sum_ns;
        if (node->parent)
            weights_ns[node->parent->id] += weights_ns[node->id];
    }
    return weights_ns;
}
