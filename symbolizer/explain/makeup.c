#include "symbolizer/explain/makeup.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/explain/waits.h"
#include "symbolizer/symbols/names.h"

enum { LEAST_MORE_CALLS = 8, MOST_FOLDED = 256 };

/* The most that a loop spends of its own on one turn. */
static const double TURN_NS = 1e3;

/* A part that is less than this of the calls and of the time goes with the rest. */
static const double LEAST_SHARE = 0.005;

/* Some of the tail's calls, and their time beyond the p50. */
struct amount {
    double calls, ns;
};

static bool covers(const struct tail_sum *whole, double ns)
{
    return whole->cause == TAIL_WHOLE && whole->calls > 0 && ns >= tail_band_ns(whole->band) &&
           ns < 2 * tail_band_ns(whole->band);
}

/* A call at the very edge of a band may seem to lie just outside it. */
static double nearest_covered_ns(const GArray *tail, double ns)
{
    static const double factors[] = {1, 1.03, 0.97};
    for (size_t i = 0; i < G_N_ELEMENTS(factors); i++)
        FOR_EACH_ROW (const struct tail_sum, whole, tail)
            if (covers(whole, ns * factors[i]))
                return ns * factors[i];
    return ns;
}

/* Shares the slowest 1% out among the bands, into `amounts` at the index of each one's whole. Returns their
 * sum. Bands overlap where the dumps are from machines with different clocks. */
static struct amount weigh_bands(const struct figures *figures, struct amount *amounts)
{
    const GArray *tail = figures->tail;
    double p50_ns = figures_percentile(figures, 500), left = ceil((double)figures->finished.count / 100);
    struct amount all = {0};
    for (unsigned i = figures->histogram.length; i-- > 0 && left > 0;) {
        const struct histogram_bucket *bucket = &figures->histogram.buckets[i];
        double ns = fmin(histogram_bucket_ns(bucket), figures->finished.max_ns),
               calls = fmin((double)bucket->count, left);
        double excess_ns = fmax(ns - p50_ns, 0), covering_calls = 0;
        left -= calls;
        all = (struct amount){all.calls + calls, all.ns + calls * excess_ns};
        ns = nearest_covered_ns(tail, ns);
        FOR_EACH_ROW (const struct tail_sum, whole, tail)
            covering_calls += covers(whole, ns) ? whole->calls : 0;
        for (unsigned j = 0; covering_calls > 0 && j < tail->len; j++) {
            const struct tail_sum *whole = &g_array_index(tail, struct tail_sum, j);
            double share = covers(whole, ns) ? calls * whole->calls / covering_calls : 0;
            amounts[j] = (struct amount){amounts[j].calls + share, amounts[j].ns + share * excess_ns};
        }
    }
    return all;
}

/* One sum for each cause, with `calls` and `ns` now of the tail's calls. */
static GArray *sum_over_bands(const GArray *tail, const struct amount *amounts, double *examined)
{
    GArray *sums = ARRAY_NEW(tail_sum, NULL);
    const struct tail_sum *whole = NULL;
    struct amount amount = {0};
    for (unsigned i = 0; tail && i < tail->len; i++) {
        struct tail_sum sum = g_array_index(tail, struct tail_sum, i);
        if (sum.cause == TAIL_WHOLE) {
            whole = &g_array_index(tail, struct tail_sum, i);
            amount = amounts[i];
            *examined += amount.calls > 0 ? (double)sum.examined * fmin(amount.calls / sum.calls, 1) : 0;
        } else if (whole && whole->band == sum.band && amount.calls > 0) {
            double weight = amount.calls / whole->calls;
            double stretch = whole->ns > 0 ? amount.ns / (whole->ns * weight) : 0;
            sum.ns *= stretch;
            sum.lead_ns *= stretch;
            sum.band = 0;
            tail_add(&sums, &sum, weight);
        }
    }
    return sums;
}

/* The library has taken the mean over all calls for the usual count. */
static void bound_usual_counts(const GArray *sums, const struct figures *figures)
{
    FOR_EACH_ROW (struct tail_sum, sum, sums) {
        if (!(sum->counted > 0) || !sum->function || !sum->caller)
            continue;
        const struct figures *caller = &sum->caller->figures;
        double caller_ns = figures_supported_percentile(caller, 500) *
                           fmax((double)figures_all_calls(caller) / (double)figures->finished.count, 1);
        sum->usual_entries = sum->counted * explain_calls_within(sum->usual_entries / sum->counted,
                                                                 &sum->function->figures, caller_ns);
    }
}

static bool is_by_count(const struct tail_sum *sum)
{
    return sum->cause == DUMP_CAUSE_RUNNING && sum->counted > 0 &&
           sum->entries >= fmax(2 * sum->usual_entries, sum->usual_entries + LEAST_MORE_CALLS * sum->counted);
}

/* A loop's own time goes with the calls that it has made so many more of. */
static void fold_loops(const GArray *sums)
{
    FOR_EACH_ROW (struct tail_sum, callee, sums) {
        FOR_EACH_ROW (struct tail_sum, loop, is_by_count(callee) ? sums : NULL) {
            if (loop->cause != DUMP_CAUSE_RUNNING || loop == callee || loop->function != callee->caller ||
                is_by_count(loop) || loop->ns > TURN_NS * callee->entries)
                continue;
            callee->calls += loop->calls;
            callee->ns += loop->ns;
            loop->calls = loop->ns = 0;
        }
    }
}

/* A function that computed longer under several callers is one part. Takes `sums`. */
static GArray *join_callers(GArray *sums)
{
    GArray *joined = ARRAY_NEW(tail_sum, NULL);
    FOR_EACH_ROW (struct tail_sum, sum, sums) {
        if (sum->cause != DUMP_CAUSE_BLOCKED && !is_by_count(sum))
            *sum = (struct tail_sum){
                .cause = sum->cause, .function = sum->function, .calls = sum->calls, .ns = sum->ns};
        tail_add(&joined, sum, 1);
    }
    g_array_unref(sums);
    return joined;
}

static const struct function *shown_as(const struct function *function)
{
    return function && function->giver ? function->giver : function;
}

/* The tail keeps one subject of a wait, and at least how much of the time was that one's. If that leaves it
 * in doubt, all of the function's waits in the same call decide. */
static struct wait_subject sure_subject(const struct tail_sum *sum)
{
    struct wait_subject sure = {.call = sum->subject.call, .kind = sum->subject.kind};
    double all_ns = 0, object_ns = 0, subject_ns = 0;
    FOR_EACH_ROW (const struct waited, waited, sum->function ? sum->function->figures.waits : NULL) {
        double ns = waited->subject.call == sure.call ? waited->ns : 0;
        all_ns += ns;
        object_ns += waited->subject.object == sum->subject.object ? ns : 0;
        subject_ns += wait_subjects_equal(&waited->subject, &sum->subject) ? ns : 0;
    }
    if (sum->lead_ns >= sum->ns / 2 || subject_ns > all_ns / 2)
        return sum->subject;
    sure.object = object_ns > all_ns / 2 ? sum->subject.object : NULL;
    return sure;
}

static struct makeup_part part_of(const struct tail_sum *sum, struct amount all)
{
    static const enum cause causes[] = {[DUMP_CAUSE_RUNNING] = CAUSE_CPU,
                                        [DUMP_CAUSE_BLOCKED] = CAUSE_BLOCKED,
                                        [DUMP_CAUSE_PREEMPTED] = CAUSE_PREEMPTED,
                                        [DUMP_CAUSE_FAULTS] = CAUSE_PAGE_FAULTS};
    bool is_counted = is_by_count(sum);
    return (struct makeup_part){.cause = is_counted ? CAUSE_MORE_CALLS : causes[sum->cause],
                                .culprit = shown_as(sum->function),
                                .under = sum->cause == DUMP_CAUSE_BLOCKED ? shown_as(sum->caller) : NULL,
                                .wait = sure_subject(sum),
                                .calls_share = sum->calls / all.calls,
                                .time_share = sum->ns / fmax(all.ns, 1),
                                .calls = is_counted ? sum->entries / sum->counted : NAN,
                                .usual_calls = is_counted ? sum->usual_entries / sum->counted : NAN};
}

static int most_calls_first(const void *a, const void *b)
{
    const struct makeup_part *one = a, *other = b;
    int order = NUMBER_ORDER(other->calls_share, one->calls_share);
    return order ? order : NUMBER_ORDER(other->time_share, one->time_share);
}

struct makeup makeup_of(const struct figures *figures)
{
    struct makeup makeup = {.parts = ARRAY_NEW(makeup_part, NULL)};
    if (!figures_have_durations(figures) || !figures_support(figures, 990) ||
        isnan(figures_percentile(figures, 500)))
        return makeup;
    g_autofree struct amount *amounts = SCRATCH_NEW(struct amount, figures->tail ? figures->tail->len : 0);
    struct amount all = weigh_bands(figures, amounts);
    double examined = 0;
    g_autoptr(GArray) sums = sum_over_bands(figures->tail, amounts, &examined);
    makeup.examined = number_round(examined);
    bound_usual_counts(sums, figures);
    if (sums->len <= MOST_FOLDED)
        fold_loops(sums);
    sums = join_callers(sums);
    struct makeup_part rest = {
        .cause = CAUSE_UNKNOWN, .calls_share = 1, .time_share = 1, .calls = NAN, .usual_calls = NAN};
    FOR_EACH_ROW (const struct tail_sum, sum, sums) {
        struct makeup_part part = part_of(sum, all);
        part.calls_share = fmin(part.calls_share, rest.calls_share);
        part.time_share = fmin(part.time_share, rest.time_share);
        if (part.calls_share < LEAST_SHARE && part.time_share < LEAST_SHARE)
            continue;
        rest.calls_share -= part.calls_share;
        rest.time_share -= part.time_share;
        g_array_append_val(makeup.parts, part);
    }
    if (rest.calls_share >= LEAST_SHARE || rest.time_share >= LEAST_SHARE)
        g_array_append_val(makeup.parts, rest);
    g_array_sort(makeup.parts, most_calls_first);
    return makeup;
}

void makeup_clear(struct makeup *makeup)
{
    g_clear_pointer(&makeup->parts, g_array_unref);
}

static double calls_from(const struct figures *figures, double ns)
{
    double calls = 0;
    for (unsigned i = figures->histogram.length;
         i-- > 0 && histogram_bucket_ns(&figures->histogram.buckets[i]) >= ns;)
        calls += (double)figures->histogram.buckets[i].count;
    return calls;
}

struct telling_tag makeup_find_tag(const struct profile *profile, const struct edge *edge)
{
    const struct function *function = edge->function;
    const struct figures *all = &function->figures;
    double calls = (double)all->finished.count;
    double p99_ns = histogram_at_rank(&all->histogram, all->finished.count - all->finished.count / 100 + 1);
    struct telling_tag best = {0};
    /* Tags are counted by function, so they speak only of the edge that has most of its tail. */
    bool has_tail =
        figures_support(all, 990) && calls_from(&edge->figures, p99_ns) > calls_from(all, p99_ns) / 2;
    FOR_EACH (const struct tagged, tagged, has_tail ? profile->tagged : NULL) {
        if (tagged->function != function || !tagged_value(tagged))
            continue;
        struct telling_tag tag = {
            tagged, fmin(calls_from(&tagged->figures, p99_ns) / fmax(calls_from(all, p99_ns), 1), 1),
            (double)tagged->figures.finished.count / calls};
        if (tag.tail_share > 0.5 && tag.calls_share <= tag.tail_share / 2 &&
            tag.tail_share - tag.calls_share > best.tail_share - best.calls_share)
            best = tag;
    }
    return best;
}

/* Two digits are as many as the samples give. */
static struct number_text roughly(double count)
{
    double unit = pow(10, fmax(floor(log10(fmax(count, 1))) - 1, 0));
    return number_count(number_round(round(count / unit) * unit));
}

char *makeup_part_words(const struct makeup_part *part, int name_width)
{
    if (part->cause == CAUSE_PREEMPTED)
        return g_strdup("preempted");
    if (!part->culprit)
        return g_strdup("spread thin, or not examined");
    g_autofree char *own = name_shorten(part->culprit->symbol.name, name_width);
    g_autofree char *under = part->under ? name_shorten(part->under->symbol.name, name_width) : NULL;
    g_autofree char *name = g_strconcat(own, under ? ", under " : NULL, under, NULL);
    if (part->cause == CAUSE_MORE_CALLS)
        return g_strdup_printf("called %s about %s times instead of %s", name, roughly(part->calls).text,
                               part->usual_calls < 0.5 ? "none" : roughly(part->usual_calls).text);
    if (part->wait.kind == DUMP_WAIT_QUEUE)
        return wait_queue_words(part->wait.holder, name_width);
    if (part->cause == CAUSE_BLOCKED && !part->wait.call)
        return g_strdup_printf("blocked in %s", name);
    if (part->cause == CAUSE_BLOCKED) {
        g_autofree char *object = wait_object_words(&part->wait, name_width),
                        *holder = wait_holder_words(&part->wait, name_width);
        return g_strconcat("waited for ", object, " in ", name, holder ? ", mostly held by " : NULL, holder,
                           NULL);
    }
    if (part->cause == CAUSE_PAGE_FAULTS)
        return g_strdup_printf("took page faults in %s", name);
    return g_strdup_printf("computed longer in %s", name);
}
