#include "symbolizer/analysis/explain.h"

#include <math.h>

#include "symbolizer/analysis/family.h"
#include "symbolizer/base/numbers.h"

enum { DEEPEST_STEP = 128, MOST_STEPS = 256, USUAL_STEPS = 16 };

static const double USUAL_STEP_SHARE = 0.05; /* of a typical call, for a path to be in the outline anyway */

struct explainer {
    struct family *family;
    GHashTable *outliers; /* path -> GPtrArray of its kept calls that are far from typical */
};

struct outliner {
    const struct explainer *explainer;
    const GPtrArray *outliers; /* or NULL */
    struct verdict *verdict;
    GPtrArray *paths;    /* that the items need */
    GHashTable *parents; /* of those, in the outline */
    int usual_steps_left;
};

double explain_p50_ns(const struct path *path)
{
    return figures_support(&path->figures, 500) ? figures_percentile(&path->figures, 500) : NAN;
}

struct explainer *explainer_new(const struct profile *profile)
{
    struct explainer explainer = {family_new(profile),
                                  g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref)};
    for (unsigned i = 0; i < profile->kept_calls->len; i++) {
        struct kept_call *call = profile->kept_calls->pdata[i];
        if (!(kept_ns(call) >= OUTLIER_OVER_P50 * explain_p50_ns(call->path)))
            continue;
        if (!g_hash_table_contains(explainer.outliers, call->path))
            g_hash_table_insert(explainer.outliers, (void *)call->path, g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(explainer.outliers, call->path), call);
    }
    return g_memdup2(&explainer, sizeof explainer);
}

void explainer_free(struct explainer *explainer)
{
    g_free(explainer->family);
    g_hash_table_unref(explainer->outliers);
    g_free(explainer);
}

static bool is_within(const struct path *path, const struct path *top)
{
    for (int depth = 0; path && path->id > top->id && depth < DEEPEST_STEP; depth++)
        path = path->parent;
    return path == top;
}

/* What is not itemised of a long call is likely to be more of the same. Left out, its calls would be spread
 * over the typical ones. */
static double scale_of_items(const struct kept_call *call)
{
    double seen_ns = 0, running_ns = 0;
    for (const struct kept_item *item = call->items; item < call->items + call->item_count; item++) {
        seen_ns += item->self_ns;
        running_ns += item->self_ns - item->preempted_ns;
    }
    double unseen_ns = fmax(kept_ns(call) - seen_ns, 0);
    return unseen_ns < running_ns / 4 ? 1 + unseen_ns / running_ns : 1;
}

/* The mean over the calls that are left without the outliers and without preemption: one stall of 150 ms
 * among thousands of calls would spoil it. */
static void find_usual(const struct outliner *outliner, struct step *step)
{
    const struct figures *figures = &step->path->figures;
    double calls = (double)figures->calls, blocked_ns = figures->self_off.blocked_ns;
    double self_ns = figures->self_ns - figures->self_off.preempted_ns;
    double total_ns = figures->total_ns - figures->total_off.preempted_ns;
    unsigned outliers = outliner->outliers ? outliner->outliers->len : 0;
    for (unsigned i = 0; i < outliers; i++) {
        const struct kept_call *call = outliner->outliers->pdata[i];
        double own_calls = 0;
        for (const struct kept_item *item = call->items; item < call->items + call->item_count; item++) {
            if (is_within(item->path, step->path)) {
                total_ns -= item->self_ns - item->preempted_ns;
                own_calls = fmax(own_calls, 1);
            }
            if (item->path == step->path) {
                own_calls = fmax(own_calls, floor((double)item->calls * scale_of_items(call)));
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
    step->usual_blocked_ns = fmin(fmax(blocked_ns, 0) / others, step->usual_self_ns);
}

static struct step step_of(const struct outliner *outliner, const struct path *path, unsigned depth)
{
    const struct kept_call *call = outliner->verdict->call;
    struct step step = {.path = path, .depth = depth, .first_ns = NAN};
    for (const struct kept_item *item = call->items; item < call->items + call->item_count; item++)
        if (item->path == path) {
            step.seen = *item;
            step.total_ns = item->self_ns;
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
    const struct kept_call *call = outliner->verdict->call;
    for (unsigned i = 0; i < call->item_count; i++) {
        const struct path *path = call->items[i].path;
        bool within = outliner->paths->len < MOST_STEPS && is_within(path, call->path);
        while (path != call->path && !g_hash_table_contains(outliner->parents, path)) {
            const struct path *parent = within ? path->parent : call->path;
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
    GArray *callees = g_array_new(FALSE, FALSE, sizeof(struct step));
    for (unsigned i = 0; i < outliner->paths->len; i++)
        if (g_hash_table_lookup(outliner->parents, outliner->paths->pdata[i]) == step->path) {
            struct step callee = step_of(outliner, outliner->paths->pdata[i], step->depth + 1);
            g_array_append_val(callees, callee);
        }
    const struct family *family = outliner->explainer->family;
    double least_ns = USUAL_STEP_SHARE * outliner->verdict->p50_ns;
    double least_total_ns = least_ns * (double)outliner->verdict->call->path->figures.finished.count / 2;
    for (const struct path *path = family[step->path->id].first_callee;
         path && outliner->usual_steps_left > 0; path = family[path->id].next_sibling) {
        if (!(path->figures.total_ns > least_total_ns) || g_hash_table_contains(outliner->parents, path))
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

/* Medians and means need not add up, but no part may be more than its whole. */
static void place_under(struct step *callee, const struct step *parent, unsigned index)
{
    callee->parent = index;
    callee->usual_total_ns = fmin(callee->usual_total_ns, parent->usual_total_ns);
    callee->usual_self_ns = fmin(callee->usual_self_ns, callee->usual_total_ns);
    callee->usual_blocked_ns = fmin(callee->usual_blocked_ns, callee->usual_self_ns);
}

static void build_outline(struct outliner *outliner)
{
    GArray *outline = outliner->verdict->outline;
    g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(struct step));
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
    for (unsigned i = outline->len - 1; i > 0; i--) {
        const struct step *callee = &g_array_index(outline, struct step, i);
        struct step *parent = &g_array_index(outline, struct step, callee->parent);
        parent->total_ns += callee->total_ns;
        parent->first_ns = fmin(parent->first_ns, callee->first_ns);
    }
}

struct verdict explain_call(const struct explainer *explainer, const struct kept_call *call)
{
    struct verdict verdict = {.call = call,
                              .p50_ns = explain_p50_ns(call->path),
                              .outline = g_array_new(FALSE, FALSE, sizeof(struct step))};
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_autoptr(GHashTable) parents = g_hash_table_new(NULL, NULL);
    struct outliner outliner = {explainer, g_hash_table_lookup(explainer->outliers, call->path),
                                &verdict,  paths,
                                parents,   USUAL_STEPS};
    find_paths(&outliner);
    build_outline(&outliner);

    struct step *top = &g_array_index(verdict.outline, struct step, 0);
    verdict.unitemised_ns = fmax(kept_ns(call) - top->total_ns, 0);
    top->total_ns = kept_ns(call);
    top->first_ns = 0;
    verdict_blame(&verdict);
    return verdict;
}

void verdict_clear(void *verdict)
{
    g_clear_pointer(&((struct verdict *)verdict)->outline, g_array_unref);
}
