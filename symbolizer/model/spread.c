#include "symbolizer/model/spread.h"

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"

static struct spread *spread_of(GArray *spreads, GHashTable *index, struct function *caller,
                                struct function *function)
{
    uint64_t key = (uint64_t)(caller ? caller->id + 1 : 0) << 32 | function->id;
    unsigned row = pairs_row(index, spreads, key);
    struct spread *spread = &g_array_index(spreads, struct spread, row);
    spread->caller = caller;
    spread->function = function;
    return spread;
}

/* Of equals, the lowest rank, so that the order of adding does not matter. */
static void merge_ranked(struct moments *into, int *rank, const struct spread *from)
{
    int order = NUMBER_ORDER(from->totals.max_ns, into->max_ns);
    if (from->totals.count && (!into->count || order > 0 || (order == 0 && from->rank < *rank)))
        *rank = from->rank;
    moments_merge(into, &from->totals);
}

void spreads_merge(GArray *into, GHashTable *index, const GArray *from)
{
    FOR_EACH_ROW (const struct spread, part, from) {
        struct spread *sum = spread_of(into, index, part->caller, part->function);
        sum->calls = number_add(sum->calls, part->calls);
        merge_ranked(&sum->totals, &sum->rank, part);
    }
}

GArray *spreads_of_tree(const struct tree *tree, const GArray *left)
{
    g_autoptr(GHashTable) index = pairs_new_for_rows();
    g_autoptr(GArray) all = ARRAY_NEW(spread, NULL);
    FOR_EACH (const struct node, node, tree->nodes) {
        if (node->dropped || node->is_scaffold || dump_measure_in(node->flags))
            continue;
        struct spread *sum = spread_of(all, index, node->caller, node->function);
        sum->calls = number_add(sum->calls, node->figures.calls);
        sum->totals.sum_ns += node->flags & DUMP_NODE_EDGE_NESTED
                                  ? 0
                                  : node->figures.total_ns + node->figures.estimate.beneath_ns;
    }

    /* What the tenants that have left do not account for is the latest's. */
    GArray *spreads = ARRAY_NEW(spread, NULL);
    spreads_merge(spreads, index, left);
    FOR_EACH_ROW (const struct spread, sum, all) {
        struct spread *spread = spread_of(spreads, index, sum->caller, sum->function);
        double latest_ns = sum->totals.sum_ns - spread->totals.sum_ns;
        if (sum->calls > spread->calls || (latest_ns > 0 && !spread->totals.count))
            moments_add(&spread->totals, MAX(latest_ns, 0));
        spread->calls = sum->calls;
    }
    return spreads;
}

void spreads_make_rank(GArray *spreads, int rank)
{
    FOR_EACH_ROW (struct spread, spread, spreads) {
        struct moments over_threads = spread->totals;
        spread->totals = (struct moments){0};
        spread->rank = rank;
        if (over_threads.count)
            moments_add(&spread->totals, over_threads.sum_ns);
    }
}

/* A spread that the dump has summed up is of an edge as it ran. Returns NULL if that edge is hidden. */
static struct edge *edge_of(struct profile *profile, const struct spread *spread)
{
    if (spread->function->marks & MARK_FOLDED)
        return NULL;
    bool has_moved = spread->caller && (spread->caller->marks & MARK_FOLDED);
    spread->function->spreads_unknown |= has_moved;
    return has_moved ? NULL : profile_edge(profile, spread->caller, spread->function);
}

void spreads_add_threads(struct profile *profile, const GArray *spreads, bool is_unknown)
{
    FOR_EACH_ROW (const struct spread, spread, spreads) {
        struct edge *edge = edge_of(profile, spread);
        if (!edge)
            continue;
        moments_merge(&edge->spread, &spread->totals);
        edge->spread_unknown |= is_unknown;
    }
}

void spreads_add_ranks(struct profile *profile, const GArray *spreads, bool is_unknown)
{
    FOR_EACH_ROW (const struct spread, spread, spreads) {
        struct edge *edge = edge_of(profile, spread);
        if (!edge)
            continue;
        merge_ranked(&edge->ranks, &edge->slowest_rank, spread);
        edge->ranks_unknown |= is_unknown;
    }
}
