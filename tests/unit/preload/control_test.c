/* Stops and starts that come at awkward moments. */
#include "format/control.h"
#include "preload/store/store.h"
#include "tests/unit/preload/reading.h"
#include "tests/unit/preload/recording.h"
#include "tests/unit/preload/suites.h"

static void stop(void)
{
    dump_stop(&store_header, recording_now());
    store_call_threads();
}

static void start(void)
{
    dump_start(&store_header);
    store_call_threads();
}

START_TEST(a_stop_during_the_hook_that_takes_another_leaves_no_call_open)
{
    recording_start(RECORDING_SCRIPTED);
    recording_call(1, 10);
    stop();
    start();
    recording_interject(stop);
    recording_call(2, 10);
    ck_assert(recording_header()->control.epoch & DUMP_EPOCH_PAUSED);
    start();
    recording_call(3, 10);

    g_autoptr(GHashTable) ledger = reading_ledger();
    ck_assert_uint_eq(ledger_entry(ledger, 0, 2)->finished, 0);
    ck_assert_uint_eq(ledger_entry(ledger, 0, 3)->finished, 1);
    for (int kind = 0; kind < DUMP_CAVEAT_KINDS; kind++)
        EXPECT(!recording_header()->caveats[kind], "a caveat of kind %d", kind);
}
END_TEST

enum { BEFORE = 1000, STOPPED = 5000000, AFTER = 300000 };

static void clear(void)
{
    dump_clear(&store_header, recording_now());
    store_call_threads();
}

static void stop_for_a_while(void)
{
    stop();
    recording_step(STOPPED);
    start();
}

static void stop_twice(void)
{
    stop_for_a_while();
    stop_for_a_while();
}

static void (*const CHANGES[])(void) = {stop_for_a_while, stop_twice, clear};
static void (*change)(void);

/* Function 3 is a signal handler, and 4 its callee. */
static __attribute__((noinline)) void handle_signal(void)
{
    RECORDING_ENTER(3);
    recording_call(4, BEFORE);
    change();
    recording_call(4, AFTER);
    RECORDING_EXIT(3);
    __asm__ volatile("");
}

static __attribute__((noinline)) void be_interrupted(void)
{
    RECORDING_ENTER(2);
    recording_interject(handle_signal);
    RECORDING_EXIT(2);
    __asm__ volatile("");
}

START_TEST(a_change_while_a_handler_has_interrupted_a_hook_gives_no_time_twice)
{
    recording_start(RECORDING_SCRIPTED);
    change = CHANGES[_i];
    RECORDING_ENTER(1);
    recording_call(2, 0);
    be_interrupted();
    recording_call(5, 10);
    RECORDING_EXIT(1);

    int64_t self_ticks[6] = {0};
    for (dump_ref ref = recording_header()->threads; ref;) {
        const struct dump_thread *thread = recording_at(ref);
        for (dump_ref at = thread->nodes; at;) {
            const struct dump_node *node = recording_at(at);
            self_ticks[recording_function(node->function)] += node->self_ticks;
            at = node->older;
        }
        ref = thread->older;
    }
    ck_assert_int_eq(self_ticks[1], 0);
    ck_assert_int_eq(self_ticks[2], 0);
    ck_assert_int_eq(self_ticks[3], 0);
    ck_assert_int_eq(self_ticks[4], AFTER + (change == clear ? 0 : BEFORE));
    ck_assert_int_eq(self_ticks[5], 10);
}
END_TEST

TCase *control_tests(void)
{
    TCase *tests = tcase_create("control");
    tcase_add_test(tests, a_stop_during_the_hook_that_takes_another_leaves_no_call_open);
    ADD_TABLE_TEST(tests, a_change_while_a_handler_has_interrupted_a_hook_gives_no_time_twice, CHANGES);
    return tests;
}
