#include "symbolizer/analysis/spread.h"

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"

static const double LEAST_OVER_MEAN = 0.05;
static const double LEAST_SHARE = 0.005;   /* of a rank's time */
static const double LEAST_EXPLAINED = 0.5; /* of a caller's excess, for the callee to be its cause */

static struct spread *spread_at(const GArray *spreads, unsigned index)
{
    return &g_array_index(spreads, struct spread, index);
}

static struct spread *spread_of(GArray *spreads, GHashTable *index, struct function *caller,
                                struct function *function)
{
    uint64_t key = (uint64_t)(caller ? caller->id + 1 : 0) << 32 | function->id;
    struct spread *spread = spread_at(spreads, pairs_row(index, spreads, key));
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
    for (unsigned i = 0; i < from->len; i++) {
        const struct spread *part = spread_at(from, i);
        struct spread *sum = spread_of(into, index, part->caller, part->function);
        sum->calls = number_add(sum->calls, part->calls);
        merge_ranked(&sum->totals, &sum->rank, part);
    }
}

GArray *spreads_of_thread(const struct recorded_thread *thread, bool is_filtered)
{
    g_autoptr(GHashTable) index = pairs_new_for_rows();
    g_autoptr(GArray) all = RECORDING_ROWS(spread, NULL);
    for (int i = 0; i < calltree_size(thread->tree); i++) {
        const struct call_node *node = calltree_at(thread->tree, i);
        if (node->dropped || node->is_scaffold || dump_measure_in(node->flags))
            continue;
        struct spread *sum = spread_of(all, index, node->caller, node->function);
        sum->calls = number_add(sum->calls, node->figures.calls);
        sum->totals.sum_ns += node->flags & DUMP_NODE_EDGE_NESTED ? 0 : node->figures.total_ns;
    }

    /* What the tenants that have left do not account for is the latest's. */
    GArray *spreads = RECORDING_ROWS(spread, NULL);
    if (thread->tenants > 1 && !is_filtered)
        spreads_merge(spreads, index, thread->spreads);
    for (unsigned i = 0; i < all->len; i++) {
        const struct spread *sum = spread_at(all, i);
        struct spread *left = spread_of(spreads, index, sum->caller, sum->function);
        double latest_ns = sum->totals.sum_ns - left->totals.sum_ns;
        if (sum->calls > left->calls || (latest_ns > 0 && !left->totals.count))
            moments_add(&left->totals, MAX(latest_ns, 0));
        left->calls = sum->calls;
    }
    return spreads;
}

void spreads_make_rank(GArray *spreads, int rank)
{
    for (unsigned i = 0; i < spreads->len; i++) {
        struct spread *spread = spread_at(spreads, i);
        struct moments over_threads = spread->totals;
        spread->totals = (struct moments){0};
        spread->rank = rank;
        if (over_threads.count)
            moments_add(&spread->totals, over_threads.sum_ns);
    }
}

void spreads_add_threads(struct profile *profile, const GArray *spreads, bool is_unknown)
{
    for (unsigned i = 0; i < spreads->len; i++) {
        const struct spread *spread = spread_at(spreads, i);
        struct edge *edge = profile_edge(profile, spread->caller, spread->function);
        moments_merge(&edge->spread, &spread->totals);
        edge->spread_unknown |= is_unknown;
    }
}

void spreads_add_ranks(struct profile *profile, const GArray *spreads, bool is_unknown)
{
    for (unsigned i = 0; i < spreads->len; i++) {
        const struct spread *spread = spread_at(spreads, i);
        struct edge *edge = profile_edge(profile, spread->caller, spread->function);
        merge_ranked(&edge->ranks, &edge->slowest_rank, spread);
        edge->ranks_unknown |= is_unknown;
    }
}

double spreads_rank_excess_ns(const struct edge *edge, uint64_t ranks)
{
    return edge->ranks_unknown ? 0 : edge->ranks.max_ns - edge->ranks.sum_ns / (double)ranks;
}

static int longest_first(const void *a, const void *b)
{
    const struct edge *one = *(struct edge *const *)a, *other = *(struct edge *const *)b;
    return NUMBER_ORDER(other->ranks.max_ns, one->ranks.max_ns);
}

/* One straggler is further above the mean in its work than the many are in waiting for it. */
static int worst_first(const void *a, const void *b, void *ranks)
{
    return NUMBER_ORDER(spreads_rank_excess_ns(*(struct edge *const *)b, *(uint64_t *)ranks),
                        spreads_rank_excess_ns(*(struct edge *const *)a, *(uint64_t *)ranks));
}

GPtrArray *spreads_find_uneven(const struct profile *profile, const struct query *query)
{
    uint64_t ranks = MAX(profile->ranks, 1);
    double least_ns = LEAST_SHARE * profile_self_ns(profile) / (double)ranks;
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GHashTable) worst_callees = pairs_new(NULL);
    for (unsigned i = 0; i < profile->edges->len; i++) {
        struct edge *edge = profile->edges->pdata[i];
        double excess_ns = spreads_rank_excess_ns(edge, ranks);
        if (excess_ns <= MAX(least_ns, LEAST_OVER_MEAN * (edge->ranks.max_ns - excess_ns)) ||
            !query_chooses(query, edge->parent, edge->function))
            continue;
        g_ptr_array_add(all, edge);
    }
    /* A callee explains only a caller that took longer in all, so that a cycle keeps one of its edges. */
    g_ptr_array_sort(all, longest_first);
    GPtrArray *causes = g_ptr_array_new();
    for (unsigned i = all->len; i-- > 0;) {
        struct edge *edge = all->pdata[i];
        uintptr_t rank = (unsigned)edge->slowest_rank;
        const struct edge *callee = pairs_get(worst_callees, (uintptr_t)edge->function, rank);
        if (!callee ||
            spreads_rank_excess_ns(callee, ranks) < LEAST_EXPLAINED * spreads_rank_excess_ns(edge, ranks))
            g_ptr_array_add(causes, edge);
        const struct edge *sibling = pairs_get(worst_callees, (uintptr_t)edge->parent, rank);
        if (edge->parent != edge->function &&
            (!sibling || spreads_rank_excess_ns(sibling, ranks) < spreads_rank_excess_ns(edge, ranks)))
            pairs_put(worst_callees, (uintptr_t)edge->parent, rank, edge);
    }
    g_ptr_array_sort_with_data(causes, worst_first, &ranks);
    return causes;
}
