/* Finds the calls that ran inside another call of the same function, or along the same edge. Their time is in
 * that call's total already. The library sets these flags, but filters and adoptions change the answer. */
#include "symbolizer/base/scratch.h"
#include "symbolizer/model/extents.h"
#include "symbolizer/query/filter.h"

/* `hosts` and `paths` may be NULL. The second tells apart the nodes that will be one in the profile. */
static void set_nesting(const struct tree *tree, struct node *const *hosts, struct node *const *paths)
{
    g_autofree struct extent *extents = SCRATCH_NEW(struct extent, tree->nodes->len);
    g_autofree struct node **order = extents_lay_out(tree, hosts, extents);
    g_autoptr(GHashTable) ends = pairs_new(g_free);
    for (unsigned i = 0; i < tree->nodes->len; i++) {
        struct node *node = order[i];
        const struct extent *extent = &extents[node->id];
        if (node->dropped || node_is(node, DUMP_NODE_UNSPLIT))
            continue;
        node->flags &= ~(unsigned)(DUMP_NODE_FUNCTION_NESTED | DUMP_NODE_EDGE_NESTED);
        node->flags |= extents_nesting(ends, node, extent);
        if (!node_is(node, DUMP_NODE_EDGE_NESTED))
            node->figures.partial |= node->total_short;
        /* A task that runs another while it waits has that one's time in its own total. */
        if (paths && extents_is_inside_another(ends, PAIR(paths[node->id], 0), extent)) {
            struct figures whole = node->figures;
            node->figures = (struct figures){0};
            figures_merge(&node->figures, &whole, true);
            figures_clear(&whole);
        }
    }
}

void filter_finish(const struct tree *tree)
{
    FOR_EACH (struct node, node, tree->nodes)
        if (!node->dropped && node->parent && node->parent->dropped)
            node->parent = NULL;
    set_nesting(tree, NULL, NULL);
}

void filter_set_nesting(const struct tree *tree, struct node *const *hosts)
{
    struct tree distinct = tree_new();
    g_autofree struct node **paths = tree_match(&distinct, tree, MATCH_SPLIT);
    set_nesting(tree, hosts, paths);
    tree_clear(&distinct);
}
