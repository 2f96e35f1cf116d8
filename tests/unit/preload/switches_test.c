/* Whether an interrupted hook is gone for good, on fibers whose bounds are not known. */
#include "preload/stack/switches.h"
#include "tests/unit/preload/suites.h"

enum { LOW = 0x100000, HIGH = 0x120000, CALLS = 3 };

static const struct {
    uintptr_t open_sps[CALLS]; /* outermost first; the hook is the last one's */
    uintptr_t sp;
    bool has_left;
} LANDINGS[] = {
    /* A jump out of the handler lands further up the same fiber. */
    {{LOW, LOW - 5000, LOW - 10000}, LOW, true},
    {{LOW, LOW - 5000, LOW - 10000}, LOW - 10000, true},
    {{HIGH, LOW, LOW - 5000}, LOW, true},
    /* The handler itself is below the hook. */
    {{LOW, LOW - 5000, LOW - 10000}, LOW - 14000, false},
    /* It has switched to another fiber, which may have left a call open here earlier. */
    {{LOW, LOW - 5000, LOW - 10000}, HIGH, false},
    {{HIGH, LOW, LOW}, HIGH, false},
};

START_TEST(a_hook_is_left_only_for_a_place_on_its_own_stack)
{
    static struct shadow_frame frames[1 + CALLS];
    static struct recorder recorder = {.frames = frames, .top = frames + CALLS};
    for (int i = 0; i < CALLS; i++)
        frames[1 + i].call.sp = LANDINGS[_i].open_sps[i];
    ck_assert(switches_has_left(&recorder, recorder.top->call.sp, LANDINGS[_i].sp) == LANDINGS[_i].has_left);
}
END_TEST

TCase *switches_tests(void)
{
    TCase *tests = tcase_create("switches");
    ADD_TABLE_TEST(tests, a_hook_is_left_only_for_a_place_on_its_own_stack, LANDINGS);
    return tests;
}
