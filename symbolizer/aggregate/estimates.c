/* Completes the rows of retired functions: their counts from the spells, and a distribution that agrees with
 * the count and the total. Only the finished profile can do that, as processes take turns at the spells. */
#include <math.h>

#include "symbolizer/aggregate/parts.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"

/* A total with fewer sample periods behind it may be short by chance, though hardly by more than the second.
 */
static const double SURE_PERIODS = 4, MOST_MISSED_PERIODS = 3;
/* Of the calls chosen for timing. Those that end in a tail call are no fair part of the rest. */
static const double MOST_MISSING = 0.1;
static const double MOST_STRETCH = 8;

static void add_spell(struct figures **into, const struct figures *spell)
{
    *into = *into ? *into : g_new0(struct figures, 1);
    figures_merge(*into, spell, false);
}

static void note_unfiltered(struct profile *profile, const struct node *node)
{
    double ns = figures_sampled_ns(&node->figures);
    if (ns > 0 && !node_is(node, DUMP_NODE_EDGE_NESTED))
        profile_edge(profile, node->caller, node->function)->unfiltered_ns += ns;
}

void aggregate_spells(struct profile *profile, const struct query *query, struct tree *tree)
{
    FOR_EACH (struct node, node, tree->nodes) {
        if (query->under)
            note_unfiltered(profile, node);
        if (dump_measure_in(node->flags) != DUMP_MEASURE_SPELL || !node_is(node, DUMP_NODE_UNSPLIT))
            continue;
        struct function *caller = node->caller && node->caller->giver ? node->caller->giver : node->caller;
        if (!node->function->giver && !(node->function->marks & MARK_HIDE))
            add_spell(caller && !(caller->marks & MARK_HIDE)
                          ? &profile_edge(profile, caller, node->function)->spells
                          : &node->function->spells,
                      &node->figures);
        tree_drop_measure(tree, node);
    }
}

/* Sums over a function's edges, or over an edge's paths. */
struct sums {
    double sampled_ns, calls, unfiltered_ns;
    double done; /* the part that has had its share */
};

static void sums_add(struct sums *sums, const struct figures *figures)
{
    sums->sampled_ns += figures_sampled_ns(figures);
    sums->calls += (double)figures->calls;
}

/* One row's part of `calls`: by time, or where no sample fell, by timed calls. The parts add up exactly. */
static uint64_t take_share(struct sums *sums, const struct figures *figures, uint64_t calls)
{
    uint64_t before = number_round(sums->done * (double)calls);
    sums->done += sums->sampled_ns > 0 ? figures_sampled_ns(figures) / sums->sampled_ns
                  : sums->calls > 0    ? (double)figures->calls / sums->calls
                                       : 0;
    return number_less(number_round(fmin(sums->done, 1) * (double)calls), before);
}

/* A spell knows no path, so --under leaves it the part of its calls that it leaves of the samples. */
static void keep_part(struct figures *spells, double kept_ns, double all_ns, bool is_surely_kept)
{
    double part = is_surely_kept ? 1 : all_ns > 0 ? fmin(kept_ns / all_ns, 1) : 0;
    if (spells)
        spells->estimate.calls = number_round((double)spells->estimate.calls * part);
}

static bool is_top(const struct function *function)
{
    return function && (function->marks & MARK_UNDER);
}

static uint64_t calls_of(const struct figures *spells)
{
    return spells ? spells->estimate.calls : 0;
}

void aggregate_count_estimates(struct profile *profile, const struct query *query)
{
    g_autofree struct sums *sums = SCRATCH_NEW(struct sums, profile->functions->len);
    FOR_EACH (struct edge, edge, profile->edges) {
        sums_add(&sums[edge->function->id], &edge->figures);
        sums[edge->function->id].unfiltered_ns += edge->unfiltered_ns;
        keep_part(edge->spells, figures_sampled_ns(&edge->figures), edge->unfiltered_ns,
                  !query->under || is_top(edge->function) || is_top(edge->parent));
    }
    FOR_EACH (struct function, function, profile->functions) {
        const struct sums *own = &sums[function->id];
        keep_part(function->spells, own->sampled_ns, own->unfiltered_ns, !query->under || is_top(function));
        if (calls_of(function->spells) && own->sampled_ns <= 0 && own->calls <= 0)
            profile_edge(profile, NULL, function)->figures.estimate.calls = calls_of(function->spells);
    }
    FOR_EACH (struct edge, edge, profile->edges) {
        uint64_t *calls = &edge->figures.estimate.calls;
        *calls = number_add(
            *calls, take_share(&sums[edge->function->id], &edge->figures, calls_of(edge->function->spells)));
        *calls = number_add(*calls, calls_of(edge->spells));
    }
}

/* Sets of durations, each weighed by the calls that it stands for. */
struct mix {
    struct figures figures;
    double measured, missing;
};

static void mix_add(struct mix *mix, const struct figures *from, uint64_t calls)
{
    if (!from || !calls)
        return;
    struct figures part = {0};
    figures_merge_parts(&part, from, PART_FINISHED);
    mix->measured += (double)number_less(from->finished.count, from->unbucketed);
    mix->missing += (double)from->estimate.jumped + (double)from->unbucketed;
    figures_resize(&part, calls);
    figures_merge_parts(&mix->figures, &part, PART_FINISHED);
    figures_clear(&part);
}

static bool mix_is_fair(const struct mix *mix)
{
    return mix->figures.finished.sum_ns > 0 && mix->missing <= MOST_MISSING * (mix->measured + mix->missing);
}

/* Whether its time is as complete as its count. Samples do not see inlined copies, nor a function's calls of
 * itself. */
static bool is_seen(const struct function *function, const struct function *parent)
{
    return !function->retirement.is_inlined && !function->retirement.lacks_samples && function != parent;
}

/* Gives a row the durations of its spells, unless too many of the chosen calls are missing from those, or
 * most of its calls were timed. They are scaled so that the mean times the calls is the total. A total with
 * few samples behind it is first raised a little towards that product. Takes what `spells` holds. */
static void settle(struct figures *figures, struct mix *spells, bool is_time_whole, double period_ns)
{
    figures->total_ns += figures->estimate.beneath_ns;
    if (!figures->estimate.calls) {
        if (!figures_have_durations(figures))
            figures_set_durations(figures, &(struct figures){0}, 0);
        figures_clear(&spells->figures);
        return;
    }
    uint64_t calls = figures_all_calls(figures);
    struct mix timed = {0};
    mix_add(&timed, figures, calls);
    bool is_mostly_timed = figures->finished.count > figures->estimate.calls && mix_is_fair(&timed);
    struct mix *mix = mix_is_fair(spells) && !is_mostly_timed ? spells : &timed;
    figures_resize(&mix->figures, mix_is_fair(mix) ? calls : 0);
    double sum_ns = mix->figures.finished.sum_ns;
    if (is_time_whole && sum_ns > 0) {
        double short_ns = figures_sampled_ns(figures) < SURE_PERIODS * period_ns
                              ? fmin(fdim(sum_ns, figures->total_ns), MOST_MISSED_PERIODS * period_ns)
                              : 0;
        figures->total_ns += short_ns;
        figures->estimate.total_ns += short_ns;
        figures_stretch(&mix->figures, figures->total_ns / sum_ns);
    }
    figures->partial |= !is_time_whole;
    figures_set_durations(figures, &mix->figures, number_round(mix->measured));
    figures_clear(&timed.figures);
    figures_clear(&spells->figures);
}

/* Samples with no calls to go with them, as between two spells in top, show that the count is behind. Spells
 * that saw no call do not show that there was none. */
static bool is_uncounted(const struct function *function)
{
    const struct figures *figures = &function->figures;
    return !figures->estimate.calls &&
           (figures_sampled_ns(figures) > 0 || retirement_left_gaps(&function->retirement));
}

static void inherit_marks(struct figures *figures, const struct function *function)
{
    figures->estimate.is_uncounted = function->figures.estimate.is_uncounted;
    figures->estimate.is_left_to_samples = function->figures.estimate.is_left_to_samples;
}

/* A path keeps its timed durations, with which its slow calls are compared. */
static void count_paths(struct profile *profile)
{
    g_autofree struct sums *sums = SCRATCH_NEW(struct sums, profile->edges->len);
    for (int pass = 0; pass < 2; pass++)
        FOR_EACH (struct node, path, profile->tree.nodes) {
            struct figures *figures = &path->figures;
            inherit_marks(figures, path->function);
            const struct edge *edge = path->function->figures.estimate.calls
                                          ? profile_find_edge(profile, path->caller, path->function)
                                          : NULL;
            if (edge && pass == 0) {
                sums_add(&sums[edge->id], figures);
            } else if (edge) {
                figures->estimate.calls = take_share(&sums[edge->id], figures, edge->figures.estimate.calls);
                figures->partial |= figures->estimate.calls && !is_seen(edge->function, edge->parent);
            }
        }
}

static double longer_mean_ns(double ns, const struct figures *figures)
{
    return figures ? fmax(ns, moments_mean(&figures->finished)) : ns;
}

/* A function may have had too few spells, or they may all have missed its busy times. Its samples then show
 * far more time than so many calls take. */
static void drop_unsure_counts(struct profile *profile)
{
    g_autofree double *means_ns = SCRATCH_NEW(double, profile->functions->len);
    FOR_EACH (const struct edge, edge, profile->edges)
        means_ns[edge->function->id] =
            longer_mean_ns(longer_mean_ns(means_ns[edge->function->id], edge->spells), &edge->figures);
    FOR_EACH (struct function, function, profile->functions) {
        double most_ns = longer_mean_ns(means_ns[function->id], function->spells) *
                         (double)figures_all_calls(&function->figures) * MOST_STRETCH;
        if (!function->retirement.had_spell ||
            (most_ns > 0 &&
             figures_sampled_ns(&function->figures) > most_ns + SURE_PERIODS * profile->cost.period_ns))
            function->figures.estimate.calls = 0;
    }
    FOR_EACH (struct edge, edge, profile->edges)
        edge->figures.estimate.calls =
            edge->function->figures.estimate.calls ? edge->figures.estimate.calls : 0;
}

void aggregate_settle_estimates(struct profile *profile)
{
    double period_ns = profile->cost.period_ns;
    g_autoptr(GHashTable) mixes = pairs_new(g_free);
    drop_unsure_counts(profile);
    FOR_EACH (struct function, function, profile->functions) {
        function->figures.estimate.is_uncounted = is_uncounted(function);
        function->figures.estimate.is_left_to_samples =
            retirement_left_gaps(&function->retirement) && !function->retirement.lacks_samples;
    }
    count_paths(profile);
    FOR_EACH (struct edge, edge, profile->edges) {
        struct mix mix = {0};
        uint64_t own_calls = calls_of(edge->spells);
        mix_add(&mix, edge->spells, own_calls);
        mix_add(&mix, edge->function->spells, number_less(edge->figures.estimate.calls, own_calls));
        if (own_calls)
            mix_add(PAIRS_VALUE(struct mix, mixes, edge->function, 0), edge->spells, own_calls);
        inherit_marks(&edge->figures, edge->function);
        settle(&edge->figures, &mix, is_seen(edge->function, edge->parent), period_ns);
    }
    FOR_EACH (struct function, function, profile->functions) {
        struct mix none = {0}, *mix = PAIRS_GET(mixes, function, 0);
        mix = mix ? mix : &none;
        mix_add(mix, function->spells, calls_of(function->spells));
        settle(&function->figures, mix, is_seen(function, NULL), period_ns);
    }
}
