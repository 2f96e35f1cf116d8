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
    for (int kind = 0; kind < DUMP_DOUBT_KINDS; kind++)
        EXPECT(!recording_header()->doubts[kind], "a doubt of kind %d", kind);
}
END_TEST

TCase *control_tests(void)
{
    TCase *tests = tcase_create("control");
    tcase_add_test(tests, a_stop_during_the_hook_that_takes_another_leaves_no_call_open);
    return tests;
}
