#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/model/samples.h"
#include "symbolizer/model/tail.h"
#include "symbolizer/query/callgraph.h"
#include "symbolizer/query/filter.h"

static const double SURE_SHARE = 0.9;

/* A node's heir is the nearest visible node at or above it: it takes a hidden node's self time and
 * callees. A run is a connected set of repeats; recursion folds only within one. */
struct lineage {
    struct node *heir; /* or NULL */
    unsigned run;      /* the id of the run's top node, for a repeat */
    bool run_unsure;   /* on that top node: calls with different heirs may be folded together */
    bool unsure;       /* hidden, and its calls may have had other heirs */
};

/* The heirs that a function may have had when it made an unsplit call. */
struct heirs {
    bool any, many_nodes, many_functions;
    struct node *node;
    struct function *function;
    bool calls_hidden, called_by_hidden;
};

static bool is_hidden(const struct function *function)
{
    return function && (function->marks & MARK_HIDE);
}

static bool is_hidden_node(const struct node *node)
{
    return is_hidden(node->function) && !node->stays;
}

static struct function *function_of(const struct node *node)
{
    return node ? node->function : NULL;
}

static struct node *heir_above(const struct lineage *lines, const struct node *node)
{
    return node && node->parent ? lines[node->parent->id].heir : NULL;
}

static bool is_repeat(const struct node *node)
{
    return node && node_is(node, DUMP_NODE_REPEAT);
}

static void find_heirs(const struct tree *tree, struct lineage *lines)
{
    FOR_EACH (struct node, node, tree->nodes) {
        lines[node->id].heir = is_hidden_node(node) ? heir_above(lines, node) : node;
        lines[node->id].run = is_repeat(node->parent) ? lines[node->parent->id].run : node->id;
    }
}

static bool same_edge(const struct lineage *lines, const struct node *one, const struct node *other)
{
    return function_of(one) == function_of(other) &&
           function_of(heir_above(lines, one)) == function_of(heir_above(lines, other));
}

/* A repeat may hold the calls of any node in its run that has its caller's function. If either end of its
 * edge is hidden, that is harmless only if the heirs of all those nodes are on one edge. */
static void find_unsure_runs(const struct tree *tree, struct lineage *lines)
{
    g_autoptr(GHashTable) callers = pairs_new(NULL);
    FOR_EACH (const struct node, node, tree->nodes) {
        if (!is_repeat(node) || !node->parent || !(is_hidden(node->function) || is_hidden(node->caller)))
            continue;
        const struct lineage *known = PAIRS_GET(callers, node->caller, lines[node->id].run);
        if (!known)
            PAIRS_PUT(callers, node->caller, lines[node->id].run, &lines[node->parent->id]);
        else if (!same_edge(lines, known->heir, lines[node->parent->id].heir))
            lines[lines[node->id].run].run_unsure = true;
    }
    FOR_EACH (struct node, node, tree->nodes) {
        const struct lineage *known = PAIRS_GET(callers, node->function, lines[node->id].run);
        if (known && is_repeat(node) && !same_edge(lines, known->heir, lines[node->id].heir))
            lines[lines[node->id].run].run_unsure = true;
    }
}

static void mark_partial(struct node *node)
{
    if (node)
        node->figures.partial = true;
}

static void mark_folds(const struct tree *tree, struct lineage *lines)
{
    FOR_EACH (struct node, node, tree->nodes) {
        bool in_unsure_run = is_repeat(node) && lines[lines[node->id].run].run_unsure;
        bool under_unsure = node->parent && lines[node->parent->id].unsure;
        lines[node->id].unsure = is_hidden(node->function) && (in_unsure_run || under_unsure);
        if (in_unsure_run || under_unsure)
            mark_partial(lines[node->id].heir);
        if ((in_unsure_run || under_unsure) && is_hidden(node->caller) && !is_hidden(node->function) &&
            !node->dropped)
            node->function->callers_unsure = true;
    }
}

void filter_fold_into(struct node *node, struct node *heir)
{
    if (!node->dropped && heir) {
        figures_merge_parts(&heir->figures, &node->figures, PART_SELF);
        samples_merge(&heir->samples, node->samples);
        /* Time that samples took from the heir, and that it now has again, is measured time. */
        struct estimate *estimate = &heir->figures.estimate;
        double returned_ns = MIN(estimate->lent_ns, node->figures.estimate.self_ns);
        estimate->lent_ns -= returned_ns;
        estimate->self_ns -= returned_ns;
    }
    node->dropped = true;
}

static bool join(struct heirs *into, const struct heirs *from)
{
    if (!from->any)
        return false;
    struct heirs before = *into;
    if (!into->any) {
        into->any = true;
        into->node = from->node;
        into->function = from->function;
    }
    into->many_nodes |= from->many_nodes || into->node != from->node;
    into->many_functions |= from->many_functions || into->function != from->function;
    return !before.any || into->many_nodes != before.many_nodes ||
           into->many_functions != before.many_functions;
}

static bool carry(const void *caller_facts, const struct node *edge, void *callee_facts)
{
    return is_hidden(edge->function) && join(callee_facts, caller_facts);
}

static void find_unsplit_heirs(const struct tree *tree, const struct lineage *lines, struct callgraph *graph)
{
    join(callgraph_facts(graph, NULL), &(struct heirs){.any = true, .node = NULL});
    FOR_EACH (const struct node, node, tree->nodes) {
        struct heirs *own = callgraph_facts(graph, node->function);
        own->called_by_hidden |= is_hidden(node->caller);
        if (node_is(node, DUMP_NODE_UNSPLIT) && is_hidden(node->function))
            ((struct heirs *)callgraph_facts(graph, node->caller))->calls_hidden = true;
        else if (node_is(node, DUMP_NODE_CUT | DUMP_NODE_UNSPLIT))
            join(own, &(struct heirs){.any = true,
                                      .many_nodes = lines[node->id].unsure,
                                      .many_functions = lines[node->id].unsure,
                                      .node = lines[node->id].heir,
                                      .function = function_of(lines[node->id].heir)});
    }
    callgraph_flow(graph, carry);
}

/* Returns false if the node is hidden and its self time has no one heir. */
static bool move_unsplit(struct callgraph *graph, struct node *node)
{
    const struct heirs *above = callgraph_facts(graph, node->caller);
    const struct heirs *own = callgraph_facts(graph, node->function);
    if (is_hidden(node->function)) {
        bool sure = above->any && !above->many_nodes;
        filter_fold_into(node, sure ? above->node : NULL);
        return sure;
    }
    /* Edges that become one may have been nested in each other. */
    if (node_is(node, DUMP_NODE_FUNCTION_NESTED) && own->called_by_hidden)
        node->figures.partial |= is_hidden(node->caller) || !node_is(node, DUMP_NODE_EDGE_NESTED);
    if (is_hidden(node->caller) && above->any && !above->many_functions)
        node->caller = above->function;
    else if (is_hidden(node->caller))
        node->figures.partial = node->function->callers_unsure = true;
    return true;
}

static void hide_unsplit(const struct tree *tree, const struct lineage *lines)
{
    g_autoptr(callgraph_t) graph = callgraph_new(tree, sizeof(struct heirs));
    find_unsplit_heirs(tree, lines, graph);
    bool all_placed = true;
    FOR_EACH (struct node, node, tree->nodes)
        if (node_is(node, DUMP_NODE_UNSPLIT) && !node->dropped)
            all_placed &= move_unsplit(graph, node);
    if (all_placed)
        return;
    FOR_EACH (const struct node, node, tree->nodes) {
        const struct heirs *own = callgraph_facts(graph, node->function);
        if (node_is(node, DUMP_NODE_CUT | DUMP_NODE_UNSPLIT) && own->calls_hidden)
            mark_partial(lines[node->id].heir);
    }
}

/* Of the calls of a hidden function inside some call. */
struct bequest {
    double all_ns, most_ns;
    struct function *heir; /* that gets the most of their time */
};

static void find_bequests(GHashTable *bequests, const struct tree_links *links, const struct lineage *lines,
                          const struct node *top)
{
    g_autoptr(GHashTable) sums = pairs_new(g_free);
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    for (g_ptr_array_add(waiting, (void *)top); waiting->len;) {
        const struct node *node = g_ptr_array_steal_index(waiting, waiting->len - 1);
        for (const struct node *next = links[node->id].first_callee; next;
             next = links[next->id].next_sibling)
            g_ptr_array_add(waiting, (void *)next);
        if (!is_hidden_node(node))
            continue;
        struct function *heir = function_of(lines[node->id].heir);
        struct bequest *bequest = PAIRS_VALUE(struct bequest, bequests, node->function, 0);
        double ns = *PAIRS_VALUE(double, sums, node->function, heir) += node->figures.self_ns;
        bequest->all_ns += node->figures.self_ns;
        if (ns >= bequest->most_ns)
            *bequest = (struct bequest){bequest->all_ns, ns, heir};
    }
}

static struct function *sure_heir(GHashTable *bequests, struct function *function)
{
    const struct bequest *bequest = PAIRS_GET(bequests, function, 0);
    return bequest && bequest->heir && bequest->most_ns >= SURE_SHARE * bequest->all_ns ? bequest->heir
                                                                                        : function;
}

/* A tail knows its culprits by function, not by path. One whose time has several heirs keeps its own name. */
static void hide_in_tails(const struct tree *tree, const struct lineage *lines)
{
    g_autofree struct tree_links *links = tree_links(tree);
    FOR_EACH (struct node, node, tree->nodes) {
        bool has_hidden = false;
        FOR_EACH_ROW (const struct tail_sum, sum, is_hidden_node(node) ? NULL : node->figures.tail)
            has_hidden |= is_hidden(sum->function) || is_hidden(sum->caller);
        if (!has_hidden)
            continue;
        g_autoptr(GHashTable) bequests = pairs_new(g_free);
        find_bequests(bequests, links, lines, node);
        g_autoptr(GArray) old = g_steal_pointer(&node->figures.tail);
        FOR_EACH_ROW (struct tail_sum, sum, old) {
            /* Its calls are not the heir's. */
            if (sure_heir(bequests, sum->function) != sum->function)
                sum->counted = sum->entries = sum->usual_entries = 0;
            sum->function = sure_heir(bequests, sum->function);
            sum->caller = sure_heir(bequests, sum->caller);
            if (is_hidden(sum->caller) || (sum->caller == sum->function && sum->cause == DUMP_CAUSE_BLOCKED))
                sum->caller = NULL;
            tail_add(&node->figures.tail, sum, 1);
        }
    }
}

void filter_hide(const struct tree *tree)
{
    g_autofree struct lineage *lines = SCRATCH_NEW(struct lineage, tree->nodes->len);
    find_heirs(tree, lines);
    find_unsure_runs(tree, lines);
    mark_folds(tree, lines);
    hide_in_tails(tree, lines);
    hide_unsplit(tree, lines);
    FOR_EACH_BACKWARDS (struct node, node, tree->nodes) {
        if (node_is(node, DUMP_NODE_UNSPLIT))
            continue;
        /* Calls made below a run's top may be folded into nodes above their own. */
        node->total_short |= is_repeat(node) && lines[node->id].run != node->id;
        node->parent = heir_above(lines, node);
        node->caller = function_of(node->parent);
        if (!is_hidden_node(node))
            continue;
        if (node->parent)
            node->parent->flags |= node->flags & DUMP_NODE_CUT;
        filter_fold_into(node, node->parent);
    }
}
