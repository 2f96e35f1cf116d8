#include "symbolizer/explain/verdict.h"

#include <math.h>

#include "symbolizer/base/numbers.h"

enum { DEEPEST_STEP = 128, MOST_STEPS = 256, USUAL_STEPS = 16 };

static const double USUAL_STEP_SHARE = 0.05; /* of a typical call, for a path to be in the outline anyway */

struct explainer {
    struct tree_links *links;
    GHashTable *kept;     /* path -> GPtrArray of its slow calls */
    GHashTable *outliers; /* the same, of those that are far from typical */
};

struct outliner {
    const struct explainer *explainer;
    const GPtrArray *outliers; /* or NULL */
    struct verdict *verdict;
    GPtrArray *paths;    /* that the items need */
    GHashTable *parents; /* of those, in the outline */
    int usual_steps_left;
    bool has_strays; /* some item's path does not lead through the call's */
};

double explain_p50_ns(const struct node *path)
{
    return figures_supported_percentile(&path->figures, 500);
}

double explain_calls_within(double mean_calls, const struct figures *callee, double caller_ns)
{
    double most = caller_ns / figures_supported_percentile(callee, 500);
    return mean_calls > 2 && mean_calls > 2 * most ? floor(most) : mean_calls;
}

bool explain_contains(const struct slow_call *outer, const struct slow_call *inner)
{
    /* A span's thread is only the one that ended it. */
    return outer->path->function->kind != DUMP_KIND_SPAN && inner->path->function->kind != DUMP_KIND_SPAN &&
           outer->process == inner->process && outer->tid == inner->tid &&
           outer->start_ns <= inner->start_ns && outer->end_ns >= inner->end_ns;
}

static GHashTable *by_path_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

static void by_path_add(GHashTable *by_path, struct slow_call *call)
{
    if (!g_hash_table_contains(by_path, call->path))
        g_hash_table_insert(by_path, (void *)call->path, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(by_path, call->path), call);
}

struct explainer *explainer_new(const struct tree *tree)
{
    struct explainer explainer = {tree_links(tree), by_path_new(), by_path_new()};
    FOR_EACH (struct slow_call, call, tree->slow_calls) {
        by_path_add(explainer.kept, call);
        if (slow_call_ns(call) >= OUTLIER_OVER_P50 * explain_p50_ns(call->path))
            by_path_add(explainer.outliers, call);
    }
    return g_memdup2(&explainer, sizeof explainer);
}

void explainer_free(struct explainer *explainer)
{
    g_free(explainer->links);
    g_hash_table_unref(explainer->kept);
    g_hash_table_unref(explainer->outliers);
    g_free(explainer);
}

static bool is_within(const struct node *path, const struct node *top)
{
    for (int depth = 0; path && path->id > top->id && depth < DEEPEST_STEP; depth++)
        path = path->parent;
    return path == top;
}

/* What is not itemised of a long call is likely to be more of the same. Left out, its calls would be spread
 * over the typical ones. Returns NAN if it is too much to guess at. */
static double scale_of_items(const struct slow_call *call)
{
    double seen_ns = 0, running_ns = 0;
    for (const struct slow_item *item = call->items; item < call->items + call->item_count; item++) {
        seen_ns += item->self_ns;
        running_ns += item->self_ns - item->preempted_ns;
    }
    double unseen_ns = fmax(slow_call_ns(call) - seen_ns, 0);
    return unseen_ns < running_ns / 4 ? 1 + unseen_ns / running_ns : NAN;
}

/* The mean over the calls that are left without the outliers and without preemption: one stall of 150 ms
 * among thousands of calls would spoil it. */
static void find_usual(const struct outliner *outliner, struct step *step)
{
    /* A slow call has the time of retired callees as its own, so a typical one must too. */
    const struct figures timed = figures_as_timed(&step->path->figures), *figures = &timed;
    double calls = (double)figures->calls, blocked_ns = figures->self_off.blocked_ns;
    double self_ns = figures->self_ns - figures->self_off.preempted_ns;
    double total_ns = figures->total_ns - figures->total_off.preempted_ns;
    unsigned outliers = outliner->outliers ? outliner->outliers->len : 0;
    for (unsigned i = 0; i < outliers; i++) {
        const struct slow_call *call = outliner->outliers->pdata[i];
        double own_calls = 0;
        for (const struct slow_item *item = call->items; item < call->items + call->item_count; item++) {
            if (is_within(item->path, step->path)) {
                total_ns -= item->self_ns - item->preempted_ns;
                own_calls = fmax(own_calls, 1);
            }
            if (item->path == step->path) {
                double scale = scale_of_items(call);
                step->may_be_fewer |= isnan(scale);
                own_calls = fmax(own_calls, floor((double)item->calls * fmax(scale, 1)));
                self_ns -= item->self_ns - item->preempted_ns;
                blocked_ns -= item->blocked_ns;
            }
        }
        calls -= own_calls;
    }
    const struct figures *whole = &outliner->verdict->call->path->figures;
    double others = fmax((double)MAX(whole->calls, whole->finished.count) - outliers, 1);
    step->usual_calls = step->depth ? fmax(calls, 0) / others : 1;
    double p50_ns = explain_p50_ns(step->path);
    total_ns = round(step->usual_calls) == 1 && !isnan(p50_ns) ? p50_ns : fmax(total_ns, 0) / others;
    step->usual_total_ns = step_is_usual(step) ? fmin(total_ns, outliner->verdict->p50_ns) : 0;
    step->usual_self_ns = fmin(fmax(self_ns, 0) / others, step->usual_total_ns);
    bool usually_waits = (double)figures->self_off.waits >= others / 2;
    step->usual_blocked_ns = usually_waits ? fmin(fmax(blocked_ns, 0) / others, step->usual_self_ns) : 0;
}

static struct step step_of(const struct outliner *outliner, const struct node *path, unsigned depth)
{
    const struct slow_call *call = outliner->verdict->call;
    struct step step = {.path = path, .depth = depth, .first_ns = NAN};
    for (const struct slow_item *item = call->items; item < call->items + call->item_count; item++)
        if (item->path == path) {
            step.seen = *item;
            step.total_ns = step.itemised_ns = item->self_ns;
            step.total_blocked_ns = item->blocked_ns;
            step.total_preempted_ns = item->preempted_ns;
            step.first_ns = item->first_ns;
            /* Entries are counted later than time, but it takes so many calls to fill it. */
            double longest_ns = path->figures.finished.max_ns;
            if (depth && longest_ns > 0 && item->self_ns > 2 * longest_ns &&
                !figures_open_calls(&path->figures))
                step.seen.calls = MAX(item->calls, number_round(item->self_ns / longest_ns - 0.5));
        }
    if (isnan(outliner->verdict->p50_ns))
        step.usual_calls = step.usual_self_ns = step.usual_total_ns = step.usual_blocked_ns = NAN;
    else
        find_usual(outliner, &step);
    return step;
}

/* Past the tree's cap and in folded recursion, an item's path does not lead through the call's. It then hangs
 * directly under the call. */
static void find_paths(struct outliner *outliner)
{
    const struct slow_call *call = outliner->verdict->call;
    for (unsigned i = 0; i < call->item_count; i++) {
        const struct node *path = call->items[i].path;
        bool within = outliner->paths->len < MOST_STEPS && is_within(path, call->path);
        outliner->has_strays |= !within;
        while (path != call->path && !g_hash_table_contains(outliner->parents, path)) {
            const struct node *parent = within ? path->parent : call->path;
            g_hash_table_insert(outliner->parents, (void *)path, (void *)parent);
            g_ptr_array_add(outliner->paths, (void *)path);
            path = parent;
        }
    }
}

static int last_called_first(const void *a, const void *b)
{
    return NUMBER_ORDER(((const struct step *)b)->path->id, ((const struct step *)a)->path->id);
}

static GArray *callees_of(struct outliner *outliner, const struct step *step)
{
    GArray *callees = ARRAY_NEW(step, NULL);
    for (unsigned i = 0; i < outliner->paths->len; i++)
        if (g_hash_table_lookup(outliner->parents, outliner->paths->pdata[i]) == step->path) {
            struct step callee = step_of(outliner, outliner->paths->pdata[i], step->depth + 1);
            g_array_append_val(callees, callee);
        }
    const struct tree_links *links = outliner->explainer->links;
    double least_ns = USUAL_STEP_SHARE * outliner->verdict->p50_ns;
    double least_total_ns = least_ns * (double)outliner->verdict->call->path->figures.finished.count / 2;
    for (const struct node *path = links[step->path->id].first_callee; path && outliner->usual_steps_left > 0;
         path = links[path->id].next_sibling) {
        if (!(path->figures.total_ns > least_total_ns) || g_hash_table_contains(outliner->parents, path) ||
            retirement_left_gaps(&path->function->retirement))
            continue;
        struct step callee = step_of(outliner, path, step->depth + 1);
        if (callee.usual_total_ns >= least_ns) {
            g_array_append_val(callees, callee);
            outliner->usual_steps_left--;
        }
    }
    g_array_sort(callees, last_called_first);
    return callees;
}

/* Medians and means need not add up, but no part may be more than its whole. Below what a typical call does
 * not run, the calls that are left over are those that the outliers did not itemise. */
static void place_under(struct step *callee, const struct step *parent, unsigned index)
{
    callee->parent = index;
    callee->is_unsure = parent->is_unsure ||
                        (step_is_usual(parent) && retirement_left_gaps(&callee->path->function->retirement));
    if (!step_is_usual(parent) && step_is_usual(callee))
        callee->usual_calls = parent->usual_calls;
    callee->usual_calls =
        explain_calls_within(callee->usual_calls, &callee->path->figures, parent->usual_total_ns);
    callee->usual_total_ns = step_is_usual(callee) || isnan(callee->usual_calls)
                                 ? fmin(callee->usual_total_ns, parent->usual_total_ns)
                                 : 0;
    callee->usual_self_ns = fmin(callee->usual_self_ns, callee->usual_total_ns);
    callee->usual_blocked_ns = fmin(callee->usual_blocked_ns, callee->usual_self_ns);
}

static void build_outline(struct outliner *outliner)
{
    GArray *outline = outliner->verdict->outline;
    g_autoptr(GArray) waiting = ARRAY_NEW(step, NULL);
    struct step step = step_of(outliner, outliner->verdict->call->path, 0);
    for (g_array_append_val(waiting, step); waiting->len;) {
        step = g_array_index(waiting, struct step, waiting->len - 1);
        g_array_set_size(waiting, waiting->len - 1);
        g_autoptr(GArray) callees = callees_of(outliner, &step);
        for (unsigned i = 0; i < callees->len; i++)
            place_under(&g_array_index(callees, struct step, i), &step, outline->len);
        g_array_append_vals(waiting, callees->data, callees->len);
        g_array_append_val(outline, step);
    }
}

/* A step's longest call may have been kept too, and then its time is known however little was itemised. */
static void widen_to_kept(const struct outliner *outliner, struct step *step)
{
    const struct slow_call *call = outliner->verdict->call;
    const GPtrArray *kept = g_hash_table_lookup(outliner->explainer->kept, step->path);
    for (unsigned i = 0; kept && i < kept->len; i++) {
        const struct slow_call *inner = kept->pdata[i];
        if (!explain_contains(call, inner))
            continue;
        step->longest_ns = fmax(step->longest_ns, slow_call_ns(inner));
        step->total_ns = fmax(step->total_ns, slow_call_ns(inner));
        step->first_ns = fmin(step->first_ns, inner->start_ns - call->start_ns);
    }
}

static void add_up_outline(const struct outliner *outliner)
{
    struct verdict *verdict = outliner->verdict;
    struct step *steps = (struct step *)verdict->outline->data;
    double call_ns = slow_call_ns(verdict->call);
    for (struct step *step = steps + verdict->outline->len - 1; step > steps; step--) {
        /* A stray's time would count twice. */
        if (!outliner->has_strays)
            widen_to_kept(outliner, step);
        step->total_ns = fmin(step->total_ns, call_ns);
        struct step *parent = &steps[step->parent];
        parent->total_ns += step->total_ns;
        parent->itemised_ns += step->itemised_ns;
        parent->total_blocked_ns += step->total_blocked_ns;
        parent->total_preempted_ns += step->total_preempted_ns;
        parent->first_ns = fmin(parent->first_ns, step->first_ns);
    }
    verdict->unitemised_ns = fmax(call_ns - steps[0].itemised_ns, 0);
    steps[0].total_ns = call_ns;
    steps[0].first_ns = 0;
}

struct verdict explain_call(const struct explainer *explainer, const struct slow_call *call)
{
    struct verdict verdict = {
        .call = call, .p50_ns = explain_p50_ns(call->path), .outline = ARRAY_NEW(step, NULL)};
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    struct outliner outliner = {.explainer = explainer,
                                .outliers = g_hash_table_lookup(explainer->outliers, call->path),
                                .verdict = &verdict,
                                .paths = paths,
                                .parents = parents,
                                .usual_steps_left = USUAL_STEPS};
    find_paths(&outliner);
    build_outline(&outliner);
    add_up_outline(&outliner);
    verdict_find_culprit(&verdict);
    verdict_find_parts(&verdict);
    FOR_EACH_ROW (struct step, step, verdict.outline)
        if (step->is_unsure)
            step->usual_calls = step->usual_self_ns = step->usual_total_ns = step->usual_blocked_ns = NAN;
    return verdict;
}

void verdict_clear(void *verdict)
{
    g_clear_pointer(&((struct verdict *)verdict)->outline, g_array_unref);
}
