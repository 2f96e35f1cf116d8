#include "symbolizer/model/extents.h"

#include "symbolizer/base/scratch.h"

struct node **extents_lay_out(const struct tree *tree, struct node *const *hosts, struct extent *extents)
{
    g_autofree unsigned *callees = SCRATCH_NEW(unsigned, tree->nodes->len);
    FOR_EACH_BACKWARDS (const struct node, node, tree->nodes) {
        const struct node *host = hosts ? hosts[node->id] : node->parent;
        if (host)
            callees[host->id] += callees[node->id] + 1;
    }
    struct node **order = SCRATCH_NEW(struct node *, tree->nodes->len);
    unsigned roots_end = 0;
    FOR_EACH (struct node, node, tree->nodes) {
        const struct node *host = hosts ? hosts[node->id] : node->parent;
        unsigned *end = host ? &extents[host->id].end : &roots_end;
        extents[node->id] = (struct extent){*end, *end + 1};
        order[*end] = node;
        *end += callees[node->id] + 1;
    }
    return order;
}

bool extents_is_inside_another(GHashTable *ends, struct pair key, const struct extent *extent)
{
    unsigned *end = pairs_value(ends, key, sizeof *end);
    bool is_inside = extent->place < *end;
    *end = is_inside ? *end : extent->end;
    return is_inside;
}

unsigned extents_nesting(GHashTable *ends, const struct node *node, const struct extent *extent)
{
    static const uintptr_t any_caller = 1;
    bool in_function = extents_is_inside_another(ends, PAIR(node->function, any_caller), extent);
    bool in_edge = extents_is_inside_another(ends, PAIR(node->function, node->caller), extent);
    return (in_function ? DUMP_NODE_FUNCTION_NESTED : 0) | (in_edge ? DUMP_NODE_EDGE_NESTED : 0);
}
