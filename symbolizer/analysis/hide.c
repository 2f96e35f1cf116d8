#include "symbolizer/analysis/callgraph.h"
#include "symbolizer/analysis/filter.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/model/samples.h"

/* A node's heir is the nearest visible node at or above it: it takes a hidden node's self time and
 * callees. A run is a connected set of repeats; recursion folds only within one. */
struct lineage {
    int heir;
    int run;         /* the run's top node, for a repeat */
    bool run_unsure; /* on that top node: calls with different heirs may be folded together */
    bool unsure;     /* hidden, and its calls may have had other heirs */
};

/* The heirs that a function may have had when it made an unsplit call. */
struct heirs {
    bool any, many_nodes, many_functions;
    int node;
    struct function *function;
    bool calls_hidden, called_by_hidden;
};

static bool is_hidden(const struct function *function)
{
    return function && (function->marks & MARK_HIDE);
}

static struct function *function_at(const GArray *tree, int index)
{
    return index == CALL_NONE ? NULL : calltree_at(tree, index)->function;
}

static int heir_above(const GArray *tree, const struct lineage *lines, int index)
{
    int parent = index == CALL_NONE ? CALL_NONE : calltree_at(tree, index)->parent;
    return parent == CALL_NONE ? CALL_NONE : lines[parent].heir;
}

static bool is_repeat(const GArray *tree, int index)
{
    return index != CALL_NONE && (calltree_at(tree, index)->flags & DUMP_NODE_REPEAT);
}

static void find_heirs(const GArray *tree, struct lineage *lines)
{
    for (int i = 0; i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        lines[i].heir = is_hidden(node->function) ? heir_above(tree, lines, i) : i;
        lines[i].run = is_repeat(tree, node->parent) ? lines[node->parent].run : i;
    }
}

static bool same_edge(const GArray *tree, const struct lineage *lines, int one, int other)
{
    return function_at(tree, one) == function_at(tree, other) &&
           function_at(tree, heir_above(tree, lines, one)) ==
               function_at(tree, heir_above(tree, lines, other));
}

/* A repeat may hold the calls of any node in its run that has its caller's function. If either end of its
 * edge is hidden, that is harmless only if the heirs of all those nodes are on one edge. */
static void find_unsure_runs(const GArray *tree, struct lineage *lines)
{
    g_autoptr(GHashTable) callers = pairs_new(NULL);
    for (int i = 0; i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        if (!is_repeat(tree, i) || node->parent == CALL_NONE ||
            !(is_hidden(node->function) || is_hidden(node->caller)))
            continue;
        const struct lineage *known = pairs_get(callers, (uintptr_t)node->caller, lines[i].run);
        if (!known)
            pairs_put(callers, (uintptr_t)node->caller, lines[i].run, &lines[node->parent]);
        else if (!same_edge(tree, lines, known->heir, lines[node->parent].heir))
            lines[lines[i].run].run_unsure = true;
    }
    for (int i = 0; i < calltree_size(tree); i++) {
        const struct lineage *known = pairs_get(callers, (uintptr_t)function_at(tree, i), lines[i].run);
        if (known && is_repeat(tree, i) && !same_edge(tree, lines, known->heir, lines[i].heir))
            lines[lines[i].run].run_unsure = true;
    }
}

static void mark_partial(GArray *tree, int index)
{
    if (index != CALL_NONE)
        calltree_at(tree, index)->figures.partial = true;
}

static void mark_folds(GArray *tree, struct lineage *lines)
{
    for (int i = 0; i < calltree_size(tree); i++) {
        struct call_node *node = calltree_at(tree, i);
        bool in_unsure_run = is_repeat(tree, i) && lines[lines[i].run].run_unsure;
        bool under_unsure = node->parent != CALL_NONE && lines[node->parent].unsure;
        lines[i].unsure = is_hidden(node->function) && (in_unsure_run || under_unsure);
        if (in_unsure_run || under_unsure)
            mark_partial(tree, lines[i].heir);
        if ((in_unsure_run || under_unsure) && is_hidden(node->caller) && !is_hidden(node->function) &&
            !node->dropped)
            node->function->callers_unsure = true;
    }
}

void filter_bequeath(GArray *tree, struct call_node *node, int heir)
{
    if (!node->dropped && heir != CALL_NONE) {
        calltree_at(tree, heir)->figures.self_ns += node->figures.self_ns;
        off_cpu_merge(&calltree_at(tree, heir)->figures.self_off, &node->figures.self_off);
        events_add_self(&calltree_at(tree, heir)->figures.events, node->figures.events);
        samples_merge(&calltree_at(tree, heir)->samples, node->samples);
        calltree_at(tree, heir)->figures.partial |= node->figures.partial;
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

static bool carry(const void *caller_facts, const struct call_node *edge, void *callee_facts)
{
    return is_hidden(edge->function) && join(callee_facts, caller_facts);
}

static bool makes_unsplit_calls(const struct call_node *node)
{
    return node->flags & (DUMP_NODE_CUT | DUMP_NODE_UNSPLIT);
}

static void find_unsplit_heirs(const GArray *tree, const struct lineage *lines, struct callgraph *graph)
{
    join(callgraph_facts(graph, NULL), &(struct heirs){.any = true, .node = CALL_NONE});
    for (int i = 0; i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        struct heirs *own = callgraph_facts(graph, node->function);
        own->called_by_hidden |= is_hidden(node->caller);
        if ((node->flags & DUMP_NODE_UNSPLIT) && is_hidden(node->function))
            ((struct heirs *)callgraph_facts(graph, node->caller))->calls_hidden = true;
        else if (makes_unsplit_calls(node))
            join(own, &(struct heirs){.any = true,
                                      .many_nodes = lines[i].unsure,
                                      .many_functions = lines[i].unsure,
                                      .node = lines[i].heir,
                                      .function = function_at(tree, lines[i].heir)});
    }
    callgraph_flow(graph, carry);
}

/* Returns false if the node is hidden and its self time has no one heir. */
static bool move_unsplit(GArray *tree, struct callgraph *graph, struct call_node *node)
{
    const struct heirs *above = callgraph_facts(graph, node->caller);
    const struct heirs *own = callgraph_facts(graph, node->function);
    if (is_hidden(node->function)) {
        bool sure = above->any && !above->many_nodes;
        filter_bequeath(tree, node, sure ? above->node : CALL_NONE);
        return sure;
    }
    /* Edges that become one may have been nested in each other. */
    if ((node->flags & DUMP_NODE_FUNCTION_NESTED) && own->called_by_hidden)
        node->figures.partial |= is_hidden(node->caller) || !(node->flags & DUMP_NODE_EDGE_NESTED);
    if (is_hidden(node->caller) && above->any && !above->many_functions)
        node->caller = above->function;
    else if (is_hidden(node->caller))
        node->figures.partial = node->function->callers_unsure = true;
    return true;
}

static void hide_unsplit(GArray *tree, const struct lineage *lines)
{
    g_autoptr(callgraph_t) graph = callgraph_new(tree, sizeof(struct heirs));
    find_unsplit_heirs(tree, lines, graph);
    bool all_placed = true;
    for (int i = 0; i < calltree_size(tree); i++)
        if ((calltree_at(tree, i)->flags & DUMP_NODE_UNSPLIT) && !calltree_at(tree, i)->dropped)
            all_placed &= move_unsplit(tree, graph, calltree_at(tree, i));
    for (int i = 0; !all_placed && i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        const struct heirs *own = callgraph_facts(graph, node->function);
        if (makes_unsplit_calls(node) && own->calls_hidden)
            mark_partial(tree, lines[i].heir);
    }
}

void filter_hide(GArray *tree)
{
    g_autofree struct lineage *lines = SCRATCH_NEW(struct lineage, tree->len);
    find_heirs(tree, lines);
    find_unsure_runs(tree, lines);
    mark_folds(tree, lines);
    hide_unsplit(tree, lines);
    for (int i = calltree_size(tree) - 1; i >= 0; i--) {
        struct call_node *node = calltree_at(tree, i);
        if (node->flags & DUMP_NODE_UNSPLIT)
            continue;
        /* Calls made below a run's top may be folded into nodes above their own. */
        node->total_short |= is_repeat(tree, i) && lines[i].run != i;
        node->parent = heir_above(tree, lines, i);
        node->caller = function_at(tree, node->parent);
        if (!is_hidden(node->function))
            continue;
        if (node->parent != CALL_NONE)
            calltree_at(tree, node->parent)->flags |= node->flags & DUMP_NODE_CUT;
        filter_bequeath(tree, node, node->parent);
    }
}
