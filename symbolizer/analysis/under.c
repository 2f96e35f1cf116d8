#include "symbolizer/analysis/callgraph.h"
#include "symbolizer/analysis/filter.h"

/* Where a function may have been when it made an unsplit call. */
struct whereabouts {
    bool inside, outside;
    bool in_tree_outside; /* it has a node outside, cut or not */
};

static bool matches(const struct call_node *node)
{
    return node->function->marks & MARK_UNDER;
}

static bool carry(const void *caller_facts, const struct call_node *edge, void *callee_facts)
{
    const struct whereabouts *caller = caller_facts;
    struct whereabouts *callee = callee_facts, before = *callee;
    callee->inside |= caller->inside || matches(edge);
    callee->outside |= caller->outside && !matches(edge);
    return callee->inside != before.inside || callee->outside != before.outside;
}

static void judge_unsplit(struct callgraph *graph, struct call_node *node)
{
    if (matches(node))
        return;
    const struct whereabouts *caller = callgraph_facts(graph, node->caller);
    const struct whereabouts *own = callgraph_facts(graph, node->function);
    if (caller->inside == caller->outside) {
        figures_clear(&node->figures);
        node->figures.partial = true;
        node->open = false;
        node->ended_ns = 0;
        g_clear_pointer(&node->kept, g_array_unref);
        g_clear_pointer(&node->samples, g_array_unref);
    } else if (caller->outside) {
        node->dropped = true;
    } else if (node->flags & DUMP_NODE_FUNCTION_NESTED) {
        /* The call that it is nested in may be one that is left out. */
        node->figures.partial |= own->outside || own->in_tree_outside;
    }
}

void filter_under(GArray *tree)
{
    g_autoptr(callgraph_t) graph = callgraph_new(tree, sizeof(struct whereabouts));
    ((struct whereabouts *)callgraph_facts(graph, NULL))->outside = true;
    for (int i = 0; i < calltree_size(tree); i++) {
        struct call_node *node = calltree_at(tree, i);
        if (node->flags & DUMP_NODE_UNSPLIT)
            continue;
        node->dropped |=
            !matches(node) && (node->parent == CALL_NONE || calltree_at(tree, node->parent)->dropped);
        struct whereabouts *own = callgraph_facts(graph, node->function);
        own->in_tree_outside |= node->dropped;
        if (node->flags & DUMP_NODE_CUT)
            *(node->dropped ? &own->outside : &own->inside) = true;
    }
    callgraph_flow(graph, carry);
    for (int i = 0; i < calltree_size(tree); i++)
        if (calltree_at(tree, i)->flags & DUMP_NODE_UNSPLIT)
            judge_unsplit(graph, calltree_at(tree, i));
}
