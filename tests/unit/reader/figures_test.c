#include <math.h>
#include <stdlib.h>

#include "symbolizer/base/numbers.h"
#include "tests/unit/reader/draft.h"
#include "tests/unit/reader/suites.h"

enum { SEEDS = 20, DUMPS = 3, CALLS = 2000 };

static int by_value(const void *a, const void *b)
{
    return NUMBER_ORDER(*(const double *)a, *(const double *)b);
}

/* Calls of up to hours, on a clock of its own rate. Leaves their true durations in `ns`. */
static draft_t *random_dump(GRand *random, double *ns)
{
    draft_t *draft = draft_new();
    draft->ns_per_tick_q32 = (uint64_t)(g_rand_double_range(random, 0.2, 1.2) * 0x1p32);
    struct dump_node *node =
        draft_node(draft, draft_thread(draft, "main"), NULL, draft_function(draft, "work"));
    double least = g_rand_double_range(random, 0, 30), octaves = g_rand_double_range(random, 0.1, 15);
    for (int i = 0; i < CALLS; i++) {
        uint64_t ticks = (uint64_t)exp2(least + octaves * g_rand_double(random));
        draft_calls(draft, node, 1, ticks);
        ns[i] = (double)ticks * (double)draft->ns_per_tick_q32 * 0x1p-32;
    }
    return draft;
}

START_TEST(percentiles_are_within_two_percent_across_clock_rates)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    static double ns[DUMPS * CALLS];
    draft_t *drafts[DUMPS + 1] = {0};
    for (size_t i = 0; i < DUMPS; i++)
        drafts[i] = random_dump(random, ns + i * CALLS);
    g_autoptr(profile_t) profile = draft_read_all(drafts, NULL);
    const struct figures *figures = &find_edge(profile, NULL, "work")->figures;

    const size_t count = G_N_ELEMENTS(ns);
    qsort(ns, count, sizeof *ns, by_value);
    for (unsigned per_mille = 1; per_mille < 1000; per_mille++) {
        double truth = ns[count * per_mille / 1000 - 1];
        ck_assert_double_eq_tol(figures_percentile(figures, per_mille), truth, 0.02 * truth);
    }
    double mean = 0, variance = 0;
    for (size_t i = 0; i < count; i++)
        mean += ns[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        variance += pow(ns[i] - mean, 2) / (double)count;
    ck_assert_double_eq_tol(moments_mean(&figures->finished), mean, 1e-9 * mean);
    ck_assert_double_eq_tol(moments_stddev(&figures->finished), sqrt(variance), 1e-6 * mean);
    ck_assert_double_eq_tol(figures->min_ns, ns[0], 1e-9 * ns[0]);
    ck_assert_double_eq_tol(figures->finished.max_ns, ns[count - 1], 1e-9 * ns[count - 1]);
    for (int i = 0; i < DUMPS; i++)
        g_free(drafts[i]);
}
END_TEST

static struct figures random_figures(GRand *random)
{
    struct figures figures = {0};
    for (int i = g_rand_int_range(random, 0, 200); i > 0; i--) {
        double ns = g_rand_int_range(random, 0, 100000);
        struct figures call = {.calls = 1, .total_ns = ns, .self_ns = ns, .min_ns = ns};
        moments_add(&call.finished, ns);
        histogram_add(&call.histogram, ns, 1);
        figures_merge(&figures, &call, false);
        figures_clear(&call);
    }
    return figures;
}

START_TEST(merging_is_associative_and_commutative)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    struct figures parts[3], forward = {0}, inner = {0};
    for (int i = 0; i < 3; i++) {
        parts[i] = random_figures(random);
        figures_merge(&forward, &parts[i], false);
    }
    figures_merge(&inner, &parts[1], false);
    figures_merge(&inner, &parts[0], false);
    struct figures *backward = &parts[2];
    figures_merge(backward, &inner, false);

    ck_assert_uint_eq(forward.calls, backward->calls);
    ck_assert_double_eq(forward.total_ns, backward->total_ns);
    ck_assert_double_eq(forward.min_ns, backward->min_ns);
    ck_assert_double_eq(forward.finished.max_ns, backward->finished.max_ns);
    ck_assert_double_eq(forward.finished.squares, backward->finished.squares);
    ck_assert_uint_eq(forward.histogram.length, backward->histogram.length);
    for (unsigned i = 0; i < forward.histogram.length; i++) {
        ck_assert_uint_eq(forward.histogram.buckets[i].slot, backward->histogram.buckets[i].slot);
        ck_assert_uint_eq(forward.histogram.buckets[i].count, backward->histogram.buckets[i].count);
    }
    for (int i = 0; i < 3; i++)
        figures_clear(&parts[i]);
    figures_clear(&forward);
    figures_clear(&inner);
}
END_TEST

START_TEST(unbucketed_calls_void_only_the_percentiles_that_they_could_move)
{
    g_autoptr(draft_t) draft = draft_new();
    struct dump_node *node =
        draft_node(draft, draft_thread(draft, "main"), NULL, draft_function(draft, "work"));
    draft_calls(draft, node, 95, 50);
    node->calls += 5;
    node->unbucketed = 5;
    node->max_ticks = 9000;
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    const struct figures *figures = &find_edge(profile, NULL, "work")->figures;
    ck_assert_double_eq_tol(figures_percentile(figures, 500), 50, 1);
    ck_assert_double_nan(figures_percentile(figures, 990));
    ck_assert_uint_eq(figures_open_calls(figures), 0);
    ck_assert(has_warning(profile, "no room for 5 calls"));
}
END_TEST

START_TEST(numbers_read_well_at_the_edges_of_their_units)
{
    ck_assert_str_eq(number_duration(-5).text, "0 ns");
    ck_assert_str_eq(number_duration(999).text, "999 ns");
    ck_assert_str_eq(number_duration(999.7).text, "1.00 µs");
    ck_assert_str_eq(number_duration(99960).text, "100 µs");
    ck_assert_str_eq(number_duration(999700).text, "1.00 ms");
    ck_assert_str_eq(number_duration(1.8e12).text, "30.0 min");
    ck_assert_str_eq(number_count(1005).text, "1,005");
    ck_assert_str_eq(number_count(25100000).text, "25.1M");
    ck_assert_str_eq(number_percent(0.99999).text, "100%");
    ck_assert_uint_eq(number_round(1e300), UINT64_MAX);
}
END_TEST

TCase *figures_tests(void)
{
    TCase *tests = tcase_create("figures");
    tcase_add_loop_test(tests, percentiles_are_within_two_percent_across_clock_rates, 0, SEEDS);
    tcase_add_loop_test(tests, merging_is_associative_and_commutative, 0, SEEDS);
    tcase_add_test(tests, unbucketed_calls_void_only_the_percentiles_that_they_could_move);
    tcase_add_test(tests, numbers_read_well_at_the_edges_of_their_units);
    return tests;
}
