/* What samples and spells say of retired functions -> a thread's tree. format/estimates.h gives the rules. */
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/load/parts.h"
#include "symbolizer/model/extents.h"

/* The samples that found one timed node on top. */
struct lender {
    double sampled_ns;
    double scale; /* from a sample's time to the node's */
};

struct placed_path {
    struct node *node; /* the timed one for an empty path, or NULL if there is none */
    double total_ns;
};

struct retirement load_retirement(const struct records *records, const struct record_function *function)
{
    const struct dump_header *header = records->header;
    const struct dump_spell_count *count = function->count;
    bool retired = function->raw->flags & DUMP_FUNCTION_RETIRED;
    bool is_sampled = header->budget_ppm && header->sample_period_ns &&
                      (header->sampled_ns || !header->caveats[DUMP_CAVEAT_UNSAMPLED]) &&
                      !(function->raw->flags & DUMP_FUNCTION_SKIPPED);
    /* Calls that no node has seen have nowhere to go. */
    return (struct retirement){.retired = retired,
                               .has_gaps = !retired,
                               .lacks_samples = !is_sampled,
                               .had_spell = count && !(count->flags & DUMP_COUNT_ROUGH) &&
                                            (function->seen || !count->calls),
                               .is_inlined = count && (count->flags & DUMP_COUNT_INLINED)};
}

void load_spell(struct figures *figures, const struct records *records, const struct record_node *node)
{
    const struct record_function *function =
        &g_array_index(records->functions, struct record_function, node->function);
    const struct dump_spell *spell = RECORDS_ANNEX(records, node, SPELL, dump_spell);
    figures->calls = figures->untimed = 0;
    figures->self_ns = figures->total_ns = 0;
    figures->self_off = (struct off_cpu){0};
    if (function->count && spell && spell->seen)
        figures->estimate.calls = number_round((double)function->count->calls * (double)spell->seen /
                                               (double)MAX(function->count->seen, function->seen));
}

/* Short waits are not seen, and hide in self time. So no more is divided than the samples can vouch for,
 * which is two deviations above their count. */
static double divisible_ns(const struct figures *figures, double sampled_ns, double period_ns)
{
    double cpu_ns = figures->self_ns - figures->self_off.blocked_ns - figures->self_off.preempted_ns;
    return fmax(fmin(cpu_ns, sampled_ns + 2 * sqrt(sampled_ns * period_ns) + period_ns), 0);
}

/* By id. The result is the caller's. */
static struct lender *find_lenders(const struct tree *tree, const GArray *paths, GHashTable *places,
                                   double period_ns)
{
    struct lender *lenders = SCRATCH_NEW(struct lender, tree->nodes->len);
    FOR_EACH_ROW (const struct record_path, path, paths) {
        const struct node *timed = g_hash_table_lookup(places, path->node);
        if (timed)
            lenders[timed->id].sampled_ns += (double)path->raw->self_ns;
    }
    FOR_EACH (const struct node, node, tree->nodes) {
        struct lender *lender = &lenders[node->id];
        if (lender->sampled_ns > 0)
            lender->scale = divisible_ns(&node->figures, lender->sampled_ns, period_ns) / lender->sampled_ns;
    }
    return lenders;
}

/* Of the stack above an unsplit node, only its own function and its caller's are known. */
static struct node *find_callee(struct tree *tree, const struct node *timed, struct node *caller,
                                struct function *function)
{
    if (!timed || !node_is(timed, DUMP_NODE_UNSPLIT))
        return tree_find_function(tree, caller, function);
    struct node like = {.flags = DUMP_NODE_UNSPLIT, .function = function, .caller = caller->function};
    if (function == timed->function || function == timed->caller)
        like.flags |= DUMP_NODE_FUNCTION_NESTED;
    if (function == timed->function && like.caller == timed->caller)
        like.flags |= DUMP_NODE_EDGE_NESTED;
    return tree_find(tree, NULL, &like);
}

static void lend(struct figures *figures, double ns)
{
    struct off_cpu *off = &figures->self_off;
    figures->self_ns = fmax(figures->self_ns - ns, 0);
    figures->estimate.lent_ns += ns;
    off->unseen_ns = fmax(fmin(off->unseen_ns, figures->self_ns - off->blocked_ns - off->preempted_ns), 0);
}

/* The library has set the flags of the first `timed_count`. */
static void set_nesting(const struct tree *tree, unsigned timed_count)
{
    g_autofree struct extent *extents = SCRATCH_NEW(struct extent, tree->nodes->len);
    g_autofree struct node **order = extents_lay_out(tree, NULL, extents);
    g_autoptr(GHashTable) ends = pairs_new(g_free);
    for (unsigned i = 0; i < tree->nodes->len; i++) {
        struct node *node = order[i];
        unsigned nesting =
            node_is(node, DUMP_NODE_UNSPLIT) ? 0 : extents_nesting(ends, node, &extents[node->id]);
        node->flags |= node->id < timed_count ? 0 : nesting;
    }
}

void load_sampled_paths(struct tree *tree, const struct recording *recording, const GArray *paths,
                        GHashTable *places)
{
    unsigned timed_count = tree->nodes->len;
    g_autofree struct lender *lenders =
        find_lenders(tree, paths, places, (double)recording->records->header->sample_period_ns);
    g_autofree struct placed_path *placed = SCRATCH_NEW(struct placed_path, paths->len);
    for (unsigned i = 0; i < paths->len; i++) {
        const struct record_path *path = &g_array_index(paths, struct record_path, i);
        struct node *timed = g_hash_table_lookup(places, path->node);
        struct node *caller = path->parent == RECORD_NONE ? timed : placed[path->parent].node;
        placed[i].node = path->function == RECORD_NONE
                             ? timed
                             : find_callee(tree, timed, caller, recording->functions[path->function]);
    }
    for (unsigned i = paths->len; i-- > 0;) {
        const struct record_path *path = &g_array_index(paths, struct record_path, i);
        if (path->function == RECORD_NONE)
            continue;
        struct node *timed = g_hash_table_lookup(places, path->node);
        double self_ns = (double)path->raw->self_ns * (timed ? lenders[timed->id].scale : 1);
        double total_ns = placed[i].total_ns + self_ns;
        struct figures *figures = &placed[i].node->figures;
        figures->self_ns += self_ns;
        figures->total_ns += total_ns;
        figures->estimate.self_ns += self_ns;
        figures->estimate.total_ns += total_ns;
        figures->estimate.beneath_ns += (double)path->raw->beneath_ns;
        if (path->parent != RECORD_NONE)
            placed[path->parent].total_ns += total_ns;
        if (timed && self_ns > 0)
            lend(&timed->figures, self_ns);
    }
    tree_drop_index(tree);
    set_nesting(tree, timed_count);
}
