#include "preload/core/spread.h"

#include "preload/recorder/shadow.h"
#include "preload/tree/durations.h"

static struct dump_spread *spread_of(struct tree *tree, struct edge *edge)
{
    dump_ref ref = edge->spread ? 0 : tree_add_record(tree, sizeof *edge->spread);
    if (ref) {
        edge->spread = (struct dump_spread *)(tree->base + ref);
        edge->spread->older = tree->thread->spreads;
        edge->spread->caller = edge->caller;
        edge->spread->function = edge->callee->ref;
        IN_ORDER();
        tree->thread->spreads = ref;
    }
    return edge->spread;
}

static void gather(struct edge *edge, const struct place *place)
{
    edge->tenant_calls += place->node->calls - place->earlier_calls;
    if (!(place->node->flags & DUMP_NODE_EDGE_NESTED))
        edge->tenant_ticks += tree_node_ticks(place->node) - place->earlier_ticks;
}

static void settle(struct tree *tree, struct edge *edge)
{
    struct dump_spread *spread = edge->tenant_calls || edge->tenant_ticks ? spread_of(tree, edge) : NULL;
    if (spread) {
        spread->threads++;
        spread->calls += edge->tenant_calls;
        spread->sum_ticks += edge->tenant_ticks;
        durations_add_to_pair(spread->squares, (unsigned __int128)edge->tenant_ticks * edge->tenant_ticks);
        spread->max_ticks = greatest(spread->max_ticks, edge->tenant_ticks);
    }
    edge->tenant_calls = 0;
    edge->tenant_ticks = 0;
}

static struct edge *edge_in(struct tree *tree, const struct place *place)
{
    return tree_edge(tree, place->edge->caller, place->edge->callee->ref);
}

void spread_settle(struct recorder *recorder)
{
    struct tree *tree = &recorder->tree;
    struct edge *edge = NULL;
    for (struct recorder *level = recorder; level; level = level->nested)
        for (struct place *place = level->tree.used; place; place = place->next_used)
            if (level->thread->clears == recorder->thread->clears && (edge = edge_in(tree, place)))
                gather(edge, place);
    for (struct recorder *level = recorder; level; level = level->nested) {
        for (struct place *place = level->tree.used; place; place = place->next_used) {
            place->is_used = false;
            if ((edge = edge_in(tree, place)))
                settle(tree, edge);
        }
        level->tree.used = NULL;
        /* The next tenant must come through tree_descend to be seen using a place. */
        shadow_forget_routes(level);
    }
}
