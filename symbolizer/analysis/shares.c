#include "symbolizer/analysis/shares.h"

#include <math.h>

static void figures_free(void *figures)
{
    figures_clear(figures);
    g_free(figures);
}

static double supported_percentile(const struct figures *figures, unsigned per_mille)
{
    return figures_support(figures, per_mille) ? figures_percentile(figures, per_mille) : NAN;
}

static void add_share(struct function *function, const struct thread *thread, const struct figures *figures)
{
    if (!function->shares)
        function->shares = g_array_new(FALSE, FALSE, sizeof(struct share));
    GArray *shares = function->shares;
    struct share share = {.thread = thread,
                          .calls = figures->calls,
                          .total_ns = figures->total_ns,
                          .p50_ns = supported_percentile(figures, 500),
                          .p99_ns = supported_percentile(figures, 990),
                          .max_ns = figures->finished.count ? figures->finished.max_ns : NAN,
                          .partial = figures->partial};
    unsigned at = shares->len;
    while (at > 0 && g_array_index(shares, struct share, at - 1).total_ns < share.total_ns)
        at--;
    g_array_insert_val(shares, at, share);
    function->unlisted_shares += shares->len > SHARES_KEPT;
    g_array_set_size(shares, MIN(shares->len, SHARES_KEPT));
}

void shares_add(const struct thread *thread, const GArray *tree)
{
    g_autoptr(GHashTable) sums = g_hash_table_new_full(NULL, NULL, NULL, figures_free);
    for (int i = 0; i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        if (node->dropped || figures_are_empty(&node->figures))
            continue;
        struct figures *sum = g_hash_table_lookup(sums, node->function);
        if (!sum) {
            sum = g_new0(struct figures, 1);
            g_hash_table_insert(sums, node->function, sum);
        }
        figures_merge(sum, &node->figures, node->flags & DUMP_NODE_FUNCTION_NESTED);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, sums);
    for (void *function, *sum; g_hash_table_iter_next(&each, &function, &sum);)
        add_share(function, thread, sum);
}
