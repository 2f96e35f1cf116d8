/* One edge's distribution, at the limits of its counts and its range. */
#include "tests/unit/preload/model.h"
#include "tests/unit/preload/reading.h"
#include "tests/unit/preload/recording.h"
#include "tests/unit/preload/suites.h"

enum { SEEDS = 10 };

static __attribute__((noinline)) void call(unsigned function, uint64_t ticks)
{
    RECORDING_ENTER(function);
    model_enter(function, recording_now());
    recording_step((int64_t)ticks);
    RECORDING_EXIT(function);
    model_exit(recording_now());
}

START_TEST(a_count_is_exact_at_every_edge_of_16_bits)
{
    recording_start(RECORDING_SCRIPTED);
    for (unsigned calls = 1; calls < 5U << 15; calls++) {
        call(1, _i ? UINT64_C(1) << 30 : 100);
        if ((calls + 3) % (1U << 15) < 7)
            model_assert_recorded("equal calls");
    }
}
END_TEST

START_TEST(counts_pass_16_bits_on_the_usual_path)
{
    recording_start(RECORDING_COUNTER);
    /* With real times, only so many calls make sure that some slot overflows. */
    for (unsigned calls = 0; calls < 4U << 20; calls++)
        call(1, 0);
    model_assert_recorded("a busy edge");
    const struct dump_node *node = recording_at(recording_thread()->nodes);
    ck_assert_uint_ne(node->annexes, 0);
}
END_TEST

/* The call that finds a count half full is then always another function's. */
START_TEST(counts_pass_16_bits_between_other_calls)
{
    recording_start(RECORDING_SCRIPTED);
    for (unsigned calls = 0; calls < 5U << 15; calls++) {
        call(1, 100);
        call(2, _i ? UINT64_C(1) << 30 : 200);
    }
    model_assert_recorded("by turns");
}
END_TEST

START_TEST(a_full_dump_loses_no_call_past_16_bits)
{
    enum { CALLS = 100000 };
    recording_start_with(RECORDING_SCRIPTED, (const char *[]){"CYGPROF_MAX_SIZE=16K", NULL});
    recording_call(1, 100);
    const struct dump_node *node = recording_at(recording_thread()->nodes);
    for (unsigned function = 2; function < RECORDING_MOST_FUNCTIONS; function++)
        recording_call(function, 100);
    for (unsigned calls = 1; calls < CALLS; calls++)
        recording_call(1, 100);
    g_autoptr(GHashTable) ledger = reading_ledger();
    ck_assert_uint_eq(ledger_entry(ledger, 0, 1)->finished, CALLS);
    /* The last may be pending. */
    ck_assert_uint_le(CALLS - UINT16_MAX - node->unbucketed, 1);
}
END_TEST

START_TEST(full_counts_survive_a_wider_histogram)
{
    recording_start(RECORDING_SCRIPTED);
    for (unsigned calls = 0; calls < 200000; calls++)
        call(1, calls % 2 ? 1000 : 5000);
    call(1, 0);
    call(1, UINT64_C(1) << 45);
    call(1, 1000);
    model_assert_recorded("widened");
}
END_TEST

/* Several functions, so that they take over the histograms that the others outgrow. */
START_TEST(histograms_grow_from_no_time_to_days)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    recording_start(RECORDING_SCRIPTED);
    for (int calls = 0; calls < 500; calls++) {
        call((unsigned)g_rand_int_range(random, 1, 20), random_magnitude(random, 48));
        model_assert_recorded("growing");
    }
}
END_TEST

TCase *durations_tests(void)
{
    TCase *tests = tcase_create("durations");
    tcase_add_loop_test(tests, a_count_is_exact_at_every_edge_of_16_bits, 0, 2);
    tcase_add_test(tests, counts_pass_16_bits_on_the_usual_path);
    tcase_add_loop_test(tests, counts_pass_16_bits_between_other_calls, 0, 2);
    tcase_add_test(tests, a_full_dump_loses_no_call_past_16_bits);
    tcase_add_test(tests, full_counts_survive_a_wider_histogram);
    tcase_add_loop_test(tests, histograms_grow_from_no_time_to_days, 0, SEEDS);
    return tests;
}
