/* Finds the calls that ran inside another call of the same function, or along the same edge. Their time is in
 * that call's total already. The library sets these flags, but filters and adoptions change the answer. */
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/query/filter.h"

/* In a depth-first order, a node's callees at any depth have the places after its own and before `end`. */
struct extent {
    unsigned place, end;
};

/* Returns the nodes in that order. */
static struct node **lay_out(const struct tree *tree, struct node *const *hosts, struct extent *extents)
{
    g_autofree unsigned *callees = SCRATCH_NEW(unsigned, tree->nodes->len);
    FOR_EACH_BACKWARDS (const struct node, node, tree->nodes)
        if (hosts[node->id])
            callees[hosts[node->id]->id] += callees[node->id] + 1;
    struct node **order = SCRATCH_NEW(struct node *, tree->nodes->len);
    unsigned roots_end = 0;
    FOR_EACH (struct node, node, tree->nodes) {
        unsigned *end = hosts[node->id] ? &extents[hosts[node->id]->id].end : &roots_end;
        extents[node->id] = (struct extent){*end, *end + 1};
        order[*end] = node;
        *end += callees[node->id] + 1;
    }
    return order;
}

/* `ends` has where the latest outermost node with each key ends. */
static bool is_inside_another(GHashTable *ends, struct pair key, const struct extent *extent)
{
    unsigned *end = pairs_value(ends, key, sizeof *end);
    bool is_inside = extent->place < *end;
    *end = is_inside ? *end : extent->end;
    return is_inside;
}

/* `paths` may be NULL. It tells apart the nodes that will be one in the profile. */
static void set_nesting(const struct tree *tree, struct node *const *hosts, struct node *const *paths)
{
    static const uintptr_t any_caller = 1;
    g_autofree struct extent *extents = SCRATCH_NEW(struct extent, tree->nodes->len);
    g_autofree struct node **order = lay_out(tree, hosts, extents);
    g_autoptr(GHashTable) ends = pairs_new(g_free);
    for (unsigned i = 0; i < tree->nodes->len; i++) {
        struct node *node = order[i];
        const struct extent *extent = &extents[node->id];
        if (node->dropped || node_is(node, DUMP_NODE_UNSPLIT))
            continue;
        node->flags &= ~(unsigned)(DUMP_NODE_FUNCTION_NESTED | DUMP_NODE_EDGE_NESTED);
        if (is_inside_another(ends, PAIR(node->function, any_caller), extent))
            node->flags |= DUMP_NODE_FUNCTION_NESTED;
        if (is_inside_another(ends, PAIR(node->function, node->caller), extent))
            node->flags |= DUMP_NODE_EDGE_NESTED;
        else
            node->figures.partial |= node->total_short;
        /* A task that runs another while it waits has that one's time in its own total. */
        if (paths && is_inside_another(ends, PAIR(paths[node->id], 0), extent)) {
            struct figures whole = node->figures;
            node->figures = (struct figures){0};
            figures_merge(&node->figures, &whole, true);
            figures_clear(&whole);
        }
    }
}

void filter_finish(const struct tree *tree)
{
    g_autofree struct node **parents = SCRATCH_NEW(struct node *, tree->nodes->len);
    FOR_EACH (struct node, node, tree->nodes) {
        if (!node->dropped && node->parent && node->parent->dropped)
            node->parent = NULL;
        parents[node->id] = node->parent;
    }
    set_nesting(tree, parents, NULL);
}

void filter_set_nesting(const struct tree *tree, struct node *const *hosts)
{
    struct tree distinct = tree_new();
    g_autofree struct node **paths = tree_match(&distinct, tree, MATCH_SPLIT);
    set_nesting(tree, hosts, paths);
    tree_clear(&distinct);
}
