#include "preload/base/clock.h"
#include "tests/unit/preload/reading.h"
#include "tests/unit/preload/recording.h"
#include "tests/unit/preload/suites.h"

enum { OUTER = 1, INNER };

static const struct {
    const char *list;
    bool has_counter;
} SOURCES[] = {
    {"tsc hpet acpi_pm \n", true},
    {"kvm-clock tsc acpi_pm \n", true},
    {"xen tsc\n", true},
    {"tsc", true},
    {"tsc-early tsc \n", true},
    {"hpet acpi_pm \n", false},
    {"tsc-early hpet \n", false},
    {"hyperv_clocksource_tsc_page acpi_pm \n", false},
    {"kvm-tsc \n", false},
    {"ts", false},
    {"", false},
};

START_TEST(only_the_whole_word_names_the_counter)
{
    ck_assert_int_eq(clock_sources_have_counter(SOURCES[_i].list), SOURCES[_i].has_counter);
}
END_TEST

/* The clock's moves before, in and after the first of two inner calls. */
static const struct {
    int64_t before, inside, after;
} STEPS[] = {{-1, 20, 30}, {10, -1, 30}, {10, 20, -1}, {-5000000000, 20, 30}, {10, -5000000000, 30}};

START_TEST(a_backward_step_is_no_time)
{
    enum { LATER_TICKS = 700 };
    recording_start(RECORDING_SCRIPTED);
    RECORDING_ENTER(OUTER);
    recording_step(STEPS[_i].before);
    recording_call(INNER, STEPS[_i].inside);
    recording_step(STEPS[_i].after);
    recording_call(INNER, LATER_TICKS);
    RECORDING_EXIT(OUTER);

    g_autoptr(GHashTable) ledger = reading_ledger();
    const struct figures *outer = ledger_entry(ledger, 0, OUTER);
    const struct figures *inner = ledger_entry(ledger, OUTER, INNER);
    ck_assert_uint_eq(inner->finished, 2);
    ck_assert_uint_eq(inner->min_ticks, MAX(STEPS[_i].inside, 0));
    ck_assert_uint_eq(inner->max_ticks, LATER_TICKS);
    ck_assert_uint_eq(outer->self_ticks, MAX(STEPS[_i].before, 0) + MAX(STEPS[_i].after, 0));
    ck_assert_uint_eq(outer->total_ticks, outer->self_ticks + inner->total_ticks);
    ck_assert_uint_eq(recording_header()->caveats[DUMP_CAVEAT_CLOCK_STEP], 1);
}
END_TEST

START_TEST(the_monotonic_clock_ticks_in_nanoseconds)
{
    recording_start(RECORDING_SCRIPTED);
    recording_call(OUTER, 1);
    ck_assert_uint_eq(recording_header()->clock, DUMP_CLOCK_MONOTONIC_CHOSEN);
    ck_assert_uint_eq(recording_header()->ns_per_tick_q32, UINT64_C(1) << 32);
}
END_TEST

/* What a process that is killed at once would leave. */
START_TEST(the_counter_is_calibrated_from_the_first_call)
{
    recording_start(RECORDING_COUNTER);
    recording_call(OUTER, 0);
    double recorded = (double)recording_header()->ns_per_tick_q32 / 0x1p32;
    struct clock_reading first = clock_read_both();
    g_usleep(50000);
    struct clock_reading last = clock_read_both();
    double measured =
        (double)(last.monotonic_ns - first.monotonic_ns) / (double)(last.counter - first.counter);
    ck_assert_double_eq_tol(recorded / measured, 1, 0.005);
}
END_TEST

TCase *clock_tests(void)
{
    TCase *tests = tcase_create("clock");
    ADD_TABLE_TEST(tests, only_the_whole_word_names_the_counter, SOURCES);
    ADD_TABLE_TEST(tests, a_backward_step_is_no_time, STEPS);
    tcase_add_test(tests, the_monotonic_clock_ticks_in_nanoseconds);
    tcase_add_test(tests, the_counter_is_calibrated_from_the_first_call);
    return tests;
}
