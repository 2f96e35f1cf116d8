#include <math.h>
#include <string.h>

#include "format/merged.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/combine/pool.h"
#include "symbolizer/load/merged.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/merging.h"
#include "tests/unit/reader/simulation.h"
#include "tests/unit/reader/suites.h"

enum { DUMPS = 4 };

static GBytes *pack(draft_t *const *drafts, unsigned count, enum pooling pooling)
{
    g_autoptr(GPtrArray) images = g_ptr_array_new_with_free_func((GDestroyNotify)image_free);
    g_autoptr(GPtrArray) dumps = g_ptr_array_new_with_free_func((GDestroyNotify)records_free);
    for (unsigned i = 0; i < count; i++) {
        g_ptr_array_add(images, image_from_memory("draft", drafts[i], drafts[i]->used_bytes));
        g_ptr_array_add(dumps, records_parse(images->pdata[i], NULL));
    }
    return merging_pack((const struct records *const *)dumps->pdata, count, pooling);
}

static struct profile *read_body(GBytes *body, const struct query *query)
{
    g_autoptr(symbols_t) symbols = symbols_new_without_files();
    struct aggregator *aggregator = aggregator_new(symbols, query);
    bool accepted = merging_aggregate(aggregator, body, 0);
    struct profile *profile = aggregator_finish(aggregator);
    ck_assert(accepted);
    return profile;
}

static draft_t *random_dump(GRand *random)
{
    g_autoptr(GArray) calls = simulation_new(random);
    draft_t *draft = simulation_record(calls, g_rand_boolean(random) ? 12 : 10000);
    draft->rank = g_rand_int_range(random, 0, 100);
    return draft;
}

static void assert_same_edge(const struct edge *found, const struct edge *edge)
{
    ck_assert_uint_eq(found->figures.calls, edge->figures.calls);
    ck_assert_double_eq(found->figures.total_ns, edge->figures.total_ns);
    ck_assert_double_eq(found->figures.self_ns, edge->figures.self_ns);
    ck_assert_double_eq(found->figures.min_ns, edge->figures.min_ns);
    for (unsigned per_mille = 100; edge->figures.finished.count && per_mille < 1000; per_mille += 200)
        ck_assert_double_eq(figures_percentile(&found->figures, per_mille),
                            figures_percentile(&edge->figures, per_mille));
    if (found->spread_unknown)
        return;
    ck_assert_mem_eq(&found->spread, &edge->spread, sizeof edge->spread);
    ck_assert_mem_eq(&found->ranks, &edge->ranks, sizeof edge->ranks);
    ck_assert_int_eq(found->slowest_rank, edge->slowest_rank);
}

START_TEST(a_pool_has_the_figures_of_its_dumps_or_is_marked)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    draft_t *drafts[DUMPS + 1] = {0};
    for (int i = 0; i < DUMPS; i++)
        drafts[i] = random_dump(random);
    struct query query = {.under = _i % 3 == 1 ? globs_of("f1") : NULL,
                          .hide = _i % 3 == 2 ? globs_of("f2") : NULL};
    g_autoptr(profile_t) apart = draft_read_all(drafts, &query);
    g_autoptr(GBytes) body = pack(drafts, DUMPS, _i % 2 ? POOLING_BY_THREAD_NAME : POOLING_BY_PROGRAM);
    g_autoptr(profile_t) pooled = read_body(body, &query);
    ck_assert_uint_eq(pooled->threads->len, 1);
    for (unsigned i = 0; i < apart->edges->len; i++) {
        const struct edge *edge = apart->edges->pdata[i];
        const struct function *function = edge->function;
        const struct edge *found =
            find_edge(pooled, edge->parent ? edge->parent->symbol.name : NULL, function->symbol.name);
        if (found && !found->figures.partial && !edge->figures.partial)
            assert_same_edge(found, edge);
        else
            ck_assert((query.under || query.hide) && has_warning(pooled, "marked partial"));
    }
    query_clear(&query);
    for (int i = 0; i < DUMPS; i++)
        g_free(drafts[i]);
}
END_TEST

START_TEST(past_each_bound_the_loss_is_marked_and_every_call_counts)
{
    g_autoptr(draft_t) draft = draft_new();
    struct dump_thread *thread = draft_thread(draft, "");
    draft_calls(draft, draft_node(draft, thread, NULL, draft_function(draft, "f")), 1, 100);
    g_autoptr(symbols_t) symbols = symbols_new_without_files();
    g_autoptr(profile_t) names = profile_new();
    g_autoptr(GPtrArray) sample_notes = g_ptr_array_new();
    struct catalog catalog = {names, symbols, false, sample_notes, false};
    struct pool *pool = pool_new(POOLING_NONE);
    for (unsigned i = 0; i < RECORDING_MOST_LISTED + 5; i++) {
        g_snprintf(thread->name, sizeof thread->name, "worker %u", i);
        g_autoptr(image_t) image = image_from_memory("draft", draft, draft->used_bytes);
        g_autoptr(records_t) records = records_parse(image, NULL);
        struct recording recording = recording_of(records);
        recording_load_all(&recording, &catalog);
        pool_add(pool, &recording, false);
    }
    g_autoptr(GArray) recordings = pool_end(pool);
    g_autoptr(GBytes) body = merged_pack(&catalog, recordings);

    g_autoptr(profile_t) profile = read_body(body, &(struct query){0});
    ck_assert_uint_eq(profile->threads->len, 1);
    ck_assert_uint_eq(profile->processes->len, RECORDING_MOST_LISTED);
    ck_assert_uint_eq(find_edge(profile, NULL, "f")->spread.count, RECORDING_MOST_LISTED + 5);
    ck_assert(has_warning(profile, "does not list 5 more"));
    struct query query = {.thread = globs_of("worker*")};
    g_autoptr(profile_t) filtered = read_body(body, &query);
    ck_assert(has_warning(filtered, "--thread may have missed"));
    query_clear(&query);
}
END_TEST

/* The figures of one node with these durations, at this rate. */
static struct figures figures_of(const uint64_t *ticks, unsigned count, double tick_ns)
{
    g_autoptr(draft_t) draft = draft_new();
    draft->ns_per_tick_q32 = (uint64_t)(tick_ns * 0x1p32);
    struct dump_node *node = draft_node(draft, draft_thread(draft, "main"), NULL, draft_function(draft, "f"));
    for (unsigned i = 0; i < count; i++)
        draft_calls(draft, node, 1, ticks[i]);
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    struct figures figures = {0};
    figures_merge(&figures, &find_edge(profile, NULL, "f")->figures, false);
    return figures;
}

START_TEST(subtraction_leaves_the_later_buckets_whatever_the_rates)
{
    enum { CALLS = 200 };
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    uint64_t ticks[CALLS];
    for (int i = 0; i < CALLS; i++)
        ticks[i] = (uint64_t)exp2(g_rand_double_range(random, 0, _i % 2 ? 10 : 30)) - 1;
    unsigned before = g_rand_int_range(random, 1, CALLS - 2);
    double old_ns = g_rand_int_range(random, 1000, 4000) / 4096.0,
           new_ns = old_ns + g_rand_int_range(random, -9, 9) / 4096.0;
    struct figures earlier = figures_of(ticks, before, old_ns), later = figures_of(ticks, CALLS, new_ns);
    struct figures truth = figures_of(ticks + before, CALLS - before, new_ns);
    figures_subtract(&later, new_ns, &earlier, old_ns);
    ck_assert_uint_eq(later.finished.count, CALLS - before);
    ck_assert_uint_eq(later.histogram.length, truth.histogram.length);
    for (unsigned i = 0; i < truth.histogram.length; i++) {
        ck_assert_uint_eq(later.histogram.buckets[i].slot, truth.histogram.buckets[i].slot);
        ck_assert_uint_eq(later.histogram.buckets[i].count, truth.histogram.buckets[i].count);
    }
    ck_assert_double_eq_tol(later.total_ns, truth.total_ns, 0.01);
    ck_assert_double_le(fabs(later.min_ns - truth.min_ns), 0.02 * truth.min_ns);
    ck_assert_double_le(fabs(later.finished.max_ns - truth.finished.max_ns), 0.02 * truth.finished.max_ns);
    figures_clear(&earlier);
    figures_clear(&later);
    figures_clear(&truth);
}
END_TEST

START_TEST(a_column_from_a_later_version_is_skipped_aloud)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(draft_t) draft = random_dump(random);
    g_autoptr(GBytes) body = pack(&draft, 1, POOLING_NONE);
    g_autoptr(profile_t) whole = read_body(body, &(struct query){0});
    gsize size;
    char *bytes = g_bytes_unref_to_data(g_steal_pointer(&body), &size);
    *(char *)memmem(bytes, size, "overhead_ns", sizeof "overhead_ns") = 'O';
    body = g_bytes_new_take(bytes, size);
    g_autoptr(profile_t) profile = read_body(body, &(struct query){0});
    ck_assert(has_warning(profile, "only a newer cygprof reads, such as 'Overhead_ns'"));
    ck_assert_uint_eq(profile_calls(profile), profile_calls(whole));
    ck_assert(isnan(((struct edge *)profile->edges->pdata[0])->figures.overhead_ns));
}
END_TEST

START_TEST(random_damage_to_a_merged_dump_gives_a_report_or_a_refusal)
{
    enum { ROUNDS = 60 };
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(GArray) calls = simulation_new(random);
    g_autoptr(draft_t) draft = simulation_record(calls, 12);
    g_autoptr(GBytes) body = pack((draft_t *[]){draft, draft}, 2, _i % 2);
    size_t size = sizeof(struct merged_header) + g_bytes_get_size(body);
    unsigned accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree uint8_t *bytes = SCRATCH_NEW(uint8_t, size);
        *(struct merged_header *)bytes = (struct merged_header){.magic = MERGED_MAGIC};
        memcpy(bytes + sizeof(struct merged_header), g_bytes_get_data(body, NULL), g_bytes_get_size(body));
        for (int i = 0; i < 3; i++)
            bytes[g_rand_int_range(random, sizeof(struct merged_header), (int)size)] = g_rand_int(random);
        accepted += exercise_dump(bytes, size, g_rand_int(random));
    }
    ck_assert(accepted > 0 && accepted < ROUNDS);
}
END_TEST

TCase *merge_tests(void)
{
    TCase *tests = tcase_create("merge");
    tcase_add_loop_test(tests, a_pool_has_the_figures_of_its_dumps_or_is_marked, 0, 18);
    tcase_add_test(tests, past_each_bound_the_loss_is_marked_and_every_call_counts);
    tcase_add_loop_test(tests, subtraction_leaves_the_later_buckets_whatever_the_rates, 0, 10);
    tcase_add_test(tests, a_column_from_a_later_version_is_skipped_aloud);
    tcase_add_loop_test(tests, random_damage_to_a_merged_dump_gives_a_report_or_a_refusal, 0, 4);
    return tests;
}
