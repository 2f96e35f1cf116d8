#include "symbolizer/explain/tails.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/explain/makeup.h"

enum { LONGEST_CYCLE = 32, FEW_OUTLIERS = 10 };

/* A call is slow from this many times the p50, and an edge has a tail only if its p99 is slow. */
static const double SLOW_OVER_MEDIAN = 3;
static const double LEAST_SHARE = 0.002;   /* of the busy time */
static const double LEAST_EXPLAINED = 0.5; /* of a caller's excess, for the callee to be its cause */
static const double OUTLIER_OVER_P99 = 4;
static const double WEIGHT_OF_NOISE = 0.05;
static const double LEAST_OWN_SHARE = 0.02; /* of its own time */
static const double MOST_IDLE = 0.1;        /* of its excess, for an edge not to be a wait for work */

/* Calls count up to a few times the p99: any function has a few far longer, because it was preempted. */
static double excess_of(const struct figures *figures)
{
    double p50 = figures_percentile(figures, 500), p99 = figures_percentile(figures, 990);
    if (!figures_support(figures, 990) || !(p99 >= SLOW_OVER_MEDIAN * p50))
        return 0;
    double excess_ns = 0;
    for (unsigned i = 0; i < figures->histogram.length; i++) {
        const struct histogram_bucket *bucket = &figures->histogram.buckets[i];
        double ns = fmin(histogram_bucket_ns(bucket), OUTLIER_OVER_P99 * p99);
        if (ns >= SLOW_OVER_MEDIAN * p50)
            excess_ns += (ns - p50) * (double)bucket->count;
    }
    /* Recursive calls overlap. */
    return excess_ns * fmin(1, figures->total_ns / fmax(figures->finished.sum_ns, 1));
}

/* The time that the slowest 1% took beyond the median, where their causes are known. A handful of outliers
 * are no tail, and nor is what any function gets from a busy machine. */
static double explained_excess_of(const struct figures *figures)
{
    if (!figures->tail || !figures_support(figures, 990))
        return 0;
    uint64_t count = figures->finished.count;
    double p50 = figures_percentile(figures, 500), left = ceil((double)count / 100), excess_ns = 0;
    double most_ns =
        OUTLIER_OVER_P99 * histogram_at_rank(&figures->histogram, count - MIN(count / 100, FEW_OUTLIERS));
    for (unsigned i = figures->histogram.length; i-- > 0 && left > 0;) {
        const struct histogram_bucket *bucket = &figures->histogram.buckets[i];
        double ns = fmin(histogram_bucket_ns(bucket), most_ns), calls = fmin((double)bucket->count, left);
        excess_ns += ns >= SLOW_OVER_MEDIAN * p50 ? (ns - p50) * calls : 0;
        left -= calls;
    }
    struct makeup makeup = makeup_of(figures);
    double share = 0;
    FOR_EACH_ROW (const struct makeup_part, part, makeup.parts)
        share += part->time_share *
                 (part->cause == CAUSE_PREEMPTED || part->cause == CAUSE_UNKNOWN ? WEIGHT_OF_NOISE : 1);
    makeup_clear(&makeup);
    excess_ns *= share * fmin(1, figures->total_ns / fmax(figures->finished.sum_ns, 1));
    return excess_ns >= LEAST_OWN_SHARE * figures->total_ns ? excess_ns : 0;
}

static int worst_first(const void *a, const void *b)
{
    return NUMBER_ORDER(((const struct tail *)b)->excess_ns, ((const struct tail *)a)->excess_ns);
}

static const struct tail *cause_of(GHashTable *worst_callees, const struct tail *tail)
{
    const struct tail *callee = g_hash_table_lookup(worst_callees, tail->edge->function);
    return callee && callee->excess_ns >= LEAST_EXPLAINED * tail->excess_ns ? callee : NULL;
}

/* In mutual recursion each explains the next, so there the worst stands for them all. */
static bool is_cause(GHashTable *worst_callees, const struct tail *tail)
{
    const struct tail *cause = cause_of(worst_callees, tail);
    if (!cause)
        return true;
    for (int step = 0; cause && cause >= tail && step < LONGEST_CYCLE; step++) {
        if (cause->edge->function == tail->edge->function)
            return true;
        cause = cause_of(worst_callees, cause);
    }
    return false;
}

static double busy_ns(const struct profile *profile)
{
    double ns = profile_self_ns(profile);
    FOR_EACH (const struct function, function, profile->functions)
        ns -= function->figures.self_off.idle_ns;
    return ns;
}

static bool is_idle(const struct edge *edge, double excess_ns)
{
    return edge->figures.total_off.idle_ns > MOST_IDLE * excess_ns;
}

/* The edges with a tail to speak of, worst first. */
static GArray *all_tails(const struct profile *profile, const struct query *query,
                         double (*excess_in)(const struct figures *))
{
    bool is_named = query->function || query->parent;
    double least_ns = LEAST_SHARE * busy_ns(profile);
    GArray *all = ARRAY_NEW(tail, NULL);
    FOR_EACH (const struct edge, edge, profile->edges) {
        struct tail tail = {edge, excess_in(&edge->figures)};
        if (tail.excess_ns > fmax(least_ns, 0) && (is_named || !is_idle(edge, tail.excess_ns)) &&
            query_chooses(query, edge->parent, edge->function))
            g_array_append_val(all, tail);
    }
    g_array_sort(all, worst_first);
    return all;
}

GArray *tails_find(const struct profile *profile, const struct query *query)
{
    g_autoptr(GArray) all = all_tails(profile, query, excess_of);
    g_autoptr(GHashTable) worst_callee = g_hash_table_new(NULL, NULL);
    for (unsigned i = all->len; i-- > 0;) {
        struct tail *tail = &g_array_index(all, struct tail, i);
        if (tail->edge->parent != tail->edge->function && !tail->edge->is_adopted)
            g_hash_table_insert(worst_callee, tail->edge->parent, tail);
    }
    GArray *causes = ARRAY_NEW(tail, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH_ROW (const struct tail, tail, all) {
        struct function *function = tail->edge->function;
        if (g_hash_table_add(seen, function) && is_cause(worst_callee, tail))
            g_array_append_vals(causes, tail, 1);
    }
    return causes;
}

/* By edge: whether a good part of its calls ran inside none of `tails`. */
static bool *find_outermost(const struct profile *profile, const GArray *tails)
{
    g_autoptr(GHashTable) has_tail = g_hash_table_new(NULL, NULL);
    FOR_EACH_ROW (const struct tail, tail, tails)
        g_hash_table_add(has_tail, (void *)tail->edge);
    g_autofree bool *is_inside = SCRATCH_NEW(bool, profile->tree.nodes->len);
    bool *is_outermost = SCRATCH_NEW(bool, profile->edges->len);
    FOR_EACH (const struct node, path, profile->tree.nodes) {
        const struct edge *edge = profile_find_edge(profile, path->caller, path->function);
        bool is_covered = node_is_within_parent(path) && is_inside[path->parent->id];
        is_inside[path->id] = is_covered || g_hash_table_contains(has_tail, edge);
        if (edge && !is_covered && path->figures.calls >= edge->figures.calls / 4)
            is_outermost[edge->id] = true;
    }
    return is_outermost;
}

GArray *tails_find_outermost(const struct profile *profile, const struct query *query)
{
    GArray *all = all_tails(profile, query, explained_excess_of);
    g_autofree bool *is_outermost = find_outermost(profile, all);
    for (unsigned i = all->len; i-- > 0;)
        if (!is_outermost[g_array_index(all, struct tail, i).edge->id])
            g_array_remove_index(all, i);
    return all;
}
