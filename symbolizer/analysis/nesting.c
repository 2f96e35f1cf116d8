#include "symbolizer/analysis/filter.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"

struct links {
    int first_child, next_sibling;
    int *function_depth, *edge_depth; /* how many of each are on the path being walked */
};

static int *depth_of(GHashTable *depths, uintptr_t caller, const struct function *function)
{
    int *depth = pairs_get(depths, caller, (uintptr_t)function);
    if (!depth) {
        depth = g_new0(int, 1);
        pairs_put(depths, caller, (uintptr_t)function, depth);
    }
    return depth;
}

static void enter(struct call_node *node, struct links *links, GHashTable *depths)
{
    static const uintptr_t any_caller = 1;
    links->function_depth = depth_of(depths, any_caller, node->function);
    links->edge_depth = depth_of(depths, (uintptr_t)node->caller, node->function);
    node->flags &= ~(unsigned)(DUMP_NODE_FUNCTION_NESTED | DUMP_NODE_EDGE_NESTED);
    if ((*links->function_depth)++)
        node->flags |= DUMP_NODE_FUNCTION_NESTED;
    if ((*links->edge_depth)++)
        node->flags |= DUMP_NODE_EDGE_NESTED;
    else
        node->figures.partial |= node->total_short;
}

void filter_finish(GArray *tree)
{
    g_autofree struct links *links = SCRATCH_NEW(struct links, tree->len);
    for (int i = 0; i < calltree_size(tree); i++)
        links[i].first_child = CALL_NONE;
    int at = CALL_NONE;
    for (int i = 0; i < calltree_size(tree); i++) {
        struct call_node *node = calltree_at(tree, i);
        if (node->dropped || (node->flags & DUMP_NODE_UNSPLIT))
            continue;
        if (node->parent != CALL_NONE && calltree_at(tree, node->parent)->dropped)
            node->parent = CALL_NONE;
        int *first = node->parent == CALL_NONE ? &at : &links[node->parent].first_child;
        links[i].next_sibling = *first;
        *first = i;
    }

    g_autoptr(GHashTable) depths = pairs_new(g_free);
    while (at != CALL_NONE) {
        enter(calltree_at(tree, at), &links[at], depths);
        int next = links[at].first_child;
        for (; next == CALL_NONE && at != CALL_NONE; at = calltree_at(tree, at)->parent) {
            --*links[at].function_depth;
            --*links[at].edge_depth;
            next = links[at].next_sibling;
        }
        at = next;
    }
}
