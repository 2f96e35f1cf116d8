#include "symbolizer/explain/ranks.h"

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"

static const double LEAST_OVER_MEAN = 0.05;
static const double LEAST_SHARE = 0.005;   /* of a rank's time */
static const double LEAST_EXPLAINED = 0.5; /* of a caller's excess, for the callee to be its cause */

double ranks_excess_ns(const struct edge *edge, uint64_t ranks)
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
    return NUMBER_ORDER(ranks_excess_ns(*(struct edge *const *)b, *(uint64_t *)ranks),
                        ranks_excess_ns(*(struct edge *const *)a, *(uint64_t *)ranks));
}

GPtrArray *ranks_find_uneven(const struct profile *profile, const struct query *query)
{
    uint64_t ranks = MAX(profile->ranks, 1);
    double least_ns = LEAST_SHARE * profile_self_ns(profile) / (double)ranks;
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GHashTable) worst_callees = pairs_new(NULL);
    FOR_EACH (struct edge, edge, profile->edges) {
        double excess_ns = ranks_excess_ns(edge, ranks);
        if (excess_ns <= MAX(least_ns, LEAST_OVER_MEAN * (edge->ranks.max_ns - excess_ns)) ||
            !query_chooses(query, edge->parent, edge->function))
            continue;
        g_ptr_array_add(all, edge);
    }
    /* A callee explains only a caller that took longer in all, so that a cycle keeps one of its edges. */
    g_ptr_array_sort(all, longest_first);
    GPtrArray *causes = g_ptr_array_new();
    FOR_EACH_BACKWARDS (struct edge, edge, all) {
        uintptr_t rank = (unsigned)edge->slowest_rank;
        const struct edge *callee = PAIRS_GET(worst_callees, edge->function, rank);
        if (!callee || ranks_excess_ns(callee, ranks) < LEAST_EXPLAINED * ranks_excess_ns(edge, ranks))
            g_ptr_array_add(causes, edge);
        const struct edge *sibling = PAIRS_GET(worst_callees, edge->parent, rank);
        if (edge->parent != edge->function &&
            (!sibling || ranks_excess_ns(sibling, ranks) < ranks_excess_ns(edge, ranks)))
            PAIRS_PUT(worst_callees, edge->parent, rank, edge);
    }
    g_ptr_array_sort_with_data(causes, worst_first, &ranks);
    return causes;
}
