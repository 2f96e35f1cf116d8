#include "symbolizer/base/scratch.h"
#include "symbolizer/query/callgraph.h"
#include "symbolizer/query/filter.h"

/* Where a function may have been when it made an unsplit call. */
struct whereabouts {
    bool inside, outside;
    bool in_tree_outside; /* it has a node outside, cut or not */
};

static bool matches(const struct node *node)
{
    return node->function->marks & MARK_UNDER;
}

static bool carry(const void *caller_facts, const struct node *edge, void *callee_facts)
{
    const struct whereabouts *caller = caller_facts;
    struct whereabouts *callee = callee_facts, before = *callee;
    callee->inside |= caller->inside || matches(edge);
    callee->outside |= caller->outside && !matches(edge);
    return callee->inside != before.inside || callee->outside != before.outside;
}

/* Returns false if it has emptied the node. */
static bool judge_unsplit(struct callgraph *graph, struct node *node)
{
    if (matches(node))
        return true;
    const struct whereabouts *caller = callgraph_facts(graph, node->caller);
    const struct whereabouts *own = callgraph_facts(graph, node->function);
    if (caller->inside == caller->outside) {
        figures_clear(&node->figures);
        node->figures.partial = true;
        node->open = false;
        node->ended_ns = 0;
        g_clear_pointer(&node->samples, g_array_unref);
    } else if (caller->outside) {
        node->dropped = true;
    } else if (node_is(node, DUMP_NODE_FUNCTION_NESTED)) {
        /* The call that it is nested in may be one that is left out. */
        node->figures.partial |= own->outside || own->in_tree_outside;
    }
    return caller->inside != caller->outside;
}

void filter_under(const struct tree *tree)
{
    g_autoptr(callgraph_t) graph = callgraph_new(tree, sizeof(struct whereabouts));
    ((struct whereabouts *)callgraph_facts(graph, NULL))->outside = true;
    FOR_EACH (struct node, node, tree->nodes) {
        if (node_is(node, DUMP_NODE_UNSPLIT))
            continue;
        node->dropped |= !matches(node) && (!node->parent || node->parent->dropped);
        struct whereabouts *own = callgraph_facts(graph, node->function);
        own->in_tree_outside |= node->dropped;
        if (node_is(node, DUMP_NODE_CUT))
            *(node->dropped ? &own->outside : &own->inside) = true;
    }
    callgraph_flow(graph, carry);
    g_autofree bool *emptied = SCRATCH_NEW(bool, tree->nodes->len);
    FOR_EACH (struct node, node, tree->nodes)
        emptied[node->id] = node_is(node, DUMP_NODE_UNSPLIT) && !judge_unsplit(graph, node);
    for (unsigned i = tree->slow_calls->len; i-- > 0;)
        if (emptied[((const struct slow_call *)tree->slow_calls->pdata[i])->path->id])
            g_ptr_array_remove_index(tree->slow_calls, i);
}
