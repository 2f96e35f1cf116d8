/* Kept calls and their outlines, CYGPROF_SLOWER_THAN and the trace, on a scripted clock in nanoseconds. */
#include <stdlib.h>

#include "format/capture.h"
#include "format/duration.h"
#include "preload/base/clock.h"
#include "tests/unit/preload/model.h"
#include "tests/unit/preload/recording.h"
#include "tests/unit/preload/suites.h"

enum { SEEDS = 12, FUNCTIONS = 12, US = 1000, MS = 1000 * US, WINDOW = 250 * US, MOST_DEPTH = 24 };

/* A hook: the function that it enters, or 0 for an exit. */
struct hook {
    unsigned function;
    uint64_t ticks;
};

static GArray *hooks;

static void log_hook(unsigned function)
{
    if (!hooks)
        hooks = g_array_new(FALSE, FALSE, sizeof(struct hook));
    g_array_append_vals(hooks, &(struct hook){function, recording_now()}, 1);
}

/* Mostly short steps and few callees, with now and then a stall or a long loop. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noinline)) void play(GRand *random, unsigned function, bool recurses, int depth,
                                           int *allowance)
{
    RECORDING_ENTER(function);
    log_hook(function);
    int callees = g_rand_int_range(random, 0, 200) ? g_rand_int_range(random, 0, 4) : 2000;
    for (unsigned first = recurses ? 1 : function + 1; callees-- >= 0;) {
        recording_step(1 + (int64_t)random_magnitude(random, g_rand_int_range(random, 0, 300) ? 10 : 23));
        if (callees >= 0 && first < FUNCTIONS && depth < MOST_DEPTH && (*allowance)-- > 0)
            play(random, g_rand_int_range(random, (int)first, FUNCTIONS), recurses, depth + 1, allowance);
    }
    RECORDING_EXIT(function);
    log_hook(0);
}

static void play_request(GRand *random, bool recurses)
{
    int allowance = (int)random_magnitude(random, 12);
    recording_step(100);
    play(random, 1, recurses, 0, &allowance);
}

static unsigned function_of(dump_ref node)
{
    return recording_function(((const struct dump_node *)recording_at(node))->function);
}

#define EACH_KEPT(call)                                                                                      \
    for (const struct dump_slow_call *(call) = recording_at(recording_header()->slow_calls);                 \
         (const void *)(call) != recording_header(); (call) = recording_at((call)->older))

struct truth {
    uint64_t calls[FUNCTIONS];
    uint64_t self_ticks[FUNCTIONS];
};

/* What really ran inside the call, itself included. */
static struct truth truth_of(const struct dump_slow_call *call)
{
    const struct hook *hook = (const struct hook *)hooks->data;
    while (hook->ticks < call->start_ticks)
        hook++;
    EXPECT(hook->ticks == call->start_ticks && hook->function == function_of(call->node), "no such call");
    struct truth truth = {0};
    unsigned stack[MOST_DEPTH + 2] = {0};
    for (int depth = 0;; hook++) {
        depth += hook->function ? 1 : -1;
        if (!depth)
            break;
        stack[depth] = hook->function ? hook->function : stack[depth];
        truth.calls[hook->function]++;
        truth.self_ticks[stack[depth]] += hook[1].ticks - hook->ticks;
    }
    EXPECT(hook->ticks == call->start_ticks + call->ticks, "a kept call has the wrong duration");
    return truth;
}

/* With recursion, the tree grows far too large for the journal to walk at once. */
START_TEST(an_outline_never_claims_more_than_ran_inside)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    recording_start(RECORDING_SCRIPTED);
    for (int request = 0; request < 200; request++)
        play_request(random, _i % 2);
    unsigned count = 0;
    EACH_KEPT(call)
    {
        struct truth left = truth_of(call);
        for (const struct dump_item *item = call->items; item < call->items + DUMP_SLOW_ITEMS; item++) {
            unsigned function = item->node ? function_of(item->node) : 0;
            EXPECT(item->calls <= left.calls[function], "too many calls of %u", function);
            EXPECT(item->self_ticks <= left.self_ticks[function], "too much time in %u", function);
            left.calls[function] -= item->calls;
            left.self_ticks[function] -= item->self_ticks;
        }
        count++;
    }
    ck_assert_uint_ge(count, FUNCTIONS);
    ck_assert_uint_le(count, (FUNCTIONS - 1) * DUMP_SLOW_PER_FUNCTION);
}
END_TEST

static __attribute__((noinline)) void loop(unsigned turns)
{
    RECORDING_ENTER(1);
    for (unsigned turn = 0; turn < turns; turn++) {
        recording_call(2, 30);
        if (turn == turns / 2 && turns > 10)
            recording_call(3, (int64_t)5 * MS);
    }
    RECORDING_EXIT(1);
}

static const struct dump_slow_call *slowest_of(unsigned function)
{
    const struct dump_slow_call *slowest = NULL;
    EACH_KEPT(call)
    {
        if (function_of(call->node) == function && (!slowest || call->ticks > slowest->ticks))
            slowest = call;
    }
    ck_assert_ptr_nonnull(slowest);
    return slowest;
}

/* With no earlier call in its first window, it lacks only its last. */
START_TEST(a_call_that_makes_a_million_keeps_its_outline)
{
    recording_start(RECORDING_SCRIPTED);
    for (int earlier = 0; earlier < _i * 5000; earlier++)
        loop(10);
    loop(1000000);
    const struct dump_slow_call *call = slowest_of(1);
    ck_assert_uint_eq(call->ticks, 35 * MS);
    ck_assert_uint_eq(function_of(call->items[0].node), 2);
    ck_assert_uint_le(call->items[0].calls, 1000000);
    ck_assert_uint_ge(call->items[0].calls, 1000000 - (1 + _i) * WINDOW / 30);
    ck_assert_uint_eq(function_of(call->items[1].node), 3);
    ck_assert_uint_eq(call->items[1].calls, 1);
    ck_assert_uint_eq(call->items[1].self_ticks, 5 * MS);
    ck_assert_uint_eq(function_of(slowest_of(3)->stack[0]), 1);
}
END_TEST

START_TEST(the_slowest_are_kept_in_any_order)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    recording_start(RECORDING_SCRIPTED);
    uint32_t powers = 0;
    for (int turn = 0; turn < 12; turn++) {
        int power = g_rand_int_range(random, 0, 30);
        if (!(powers & 1U << power))
            recording_call(1, (int64_t)DUMP_SLOW_LEAST_NS << power);
        powers |= 1U << power;
    }
    uint64_t kept = 0;
    EACH_KEPT(call)
    {
        kept += call->ticks / DUMP_SLOW_LEAST_NS;
    }
    while (__builtin_popcount(powers) > DUMP_SLOW_PER_FUNCTION)
        powers &= powers - 1;
    ck_assert_uint_eq(kept, powers);
}
END_TEST

START_TEST(a_full_pool_gives_up_its_shortest)
{
    recording_start(RECORDING_SCRIPTED);
    for (unsigned function = 1; function <= DUMP_SLOW_MOST + 100; function++)
        recording_call(function, function > DUMP_SLOW_MOST || function == 1 ? MS : 300 * US);
    unsigned count = 0, long_count = 0;
    EACH_KEPT(call)
    {
        count++;
        long_count += call->ticks == MS;
    }
    ck_assert_uint_eq(count, DUMP_SLOW_MOST);
    ck_assert_uint_eq(long_count, 101);
}
END_TEST

static uint64_t traced_calls(void)
{
    uint64_t count = 0;
    for (const struct dump_trace *chunk = recording_at(recording_header()->traces);
         (const void *)chunk != recording_header(); chunk = recording_at(chunk->older))
        count += chunk->count;
    return count;
}

START_TEST(slower_than_counts_the_slow_requests_alone)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    recording_start_with(RECORDING_SCRIPTED,
                         (const char *[]){"CYGPROF_SLOWER_THAN=*=0.4ms", "CYGPROF_TRACE=all", NULL});
    uint64_t fast = 0, calls = 0;
    for (int request = 0; request < 100; request++) {
        play_request(random, _i % 2);
        const struct hook *first = (const struct hook *)hooks->data, *last = first + hooks->len - 1;
        bool is_slow = last->ticks - first->ticks > (uint64_t)400 * US;
        for (const struct hook *hook = first; is_slow && hook <= last; hook++)
            hook->function ? model_enter(hook->function, hook->ticks) : model_exit(hook->ticks);
        fast += !is_slow;
        calls += is_slow ? hooks->len / 2 : 0;
        g_array_set_size(hooks, 0);
    }
    ck_assert(fast && calls);
    model_assert_recorded("the slow requests");
    ck_assert_uint_eq(recording_header()->caveats[DUMP_CAVEAT_UNDER_THRESHOLD], fast);
    ck_assert_uint_eq(traced_calls(), calls);
}
END_TEST

START_TEST(a_trace_accounts_for_every_call_and_leaves_room_for_new_paths)
{
    recording_start_with(RECORDING_SCRIPTED,
                         (const char *[]){"CYGPROF_TRACE=50 ns", "CYGPROF_MAX_SIZE=256K", NULL});
    for (int call = 0; call < 100000; call++)
        recording_call(1, call % 2 ? 49 : 50);
    for (unsigned function = 2; function < 100; function++)
        recording_call(function, 1);
    ck_assert_uint_gt(traced_calls(), 5000);
    ck_assert_uint_eq(traced_calls() + recording_header()->caveats[DUMP_CAVEAT_TRACE_DROPPED], 50000);
    ck_assert_int_eq(recording_header()->full_errno, 0);
}
END_TEST

static const struct {
    const char *list;
    const char *read; /* each rule's globs and nanoseconds; NULL if the list is refused */
} RULES[] = {
    {"", ""},
    {" OFF ", ""},
    {"handle=2ms", "handle 2000000;"},
    {" a = 1.5 S , b=10\u00b5s,", "a  1500000000;b 10000;"},
    {"a,b=.5us", "a,b 500;"},
    {"map<int, int>::operator===3 min", "map<int, int>::operator== 180000000000;"},
    {"off=1ns", "off 1;"},
    {"handle", NULL},
    {"handle=2", NULL},
    {"handle=2 m", NULL},
    {"handle=-2ms", NULL},
    {"handle=1,5ms", NULL},
    {"=2ms", NULL},
    {"a=2,b=3ms", NULL},
    {"a=2ms,b", NULL},
    {"a=99999999999999999999999s", NULL},
};

START_TEST(rules_are_read_as_people_type_them)
{
    const char *list = RULES[_i].list;
    ck_assert_int_eq(duration_rules_are_valid(list), RULES[_i].read != NULL);
    g_autoptr(GString) read = g_string_new(NULL);
    for (struct duration_rule rule; duration_next_rule(&list, &rule);)
        g_string_append_printf(read, "%.*s %" G_GUINT64_FORMAT ";", (int)rule.globs_bytes, rule.globs,
                               rule.ns);
    ck_assert(!RULES[_i].read || g_str_equal(read->str, RULES[_i].read));
}
END_TEST

static int read_without_cpu_time(clockid_t clock, struct timespec *time)
{
    *time = (struct timespec){.tv_sec = clock == CLOCK_THREAD_CPUTIME_ID ? 0 : 1000};
    return 0;
}

START_TEST(a_thread_with_no_cpu_time_yet_is_no_refusal_by_the_kernel)
{
    recording_start(RECORDING_SCRIPTED);
    clock_start(read_without_cpu_time);
    recording_call(1, 0);
    ck_assert_uint_eq(recording_header()->flags & DUMP_HEADER_NO_USAGE, 0);
}
END_TEST

TCase *capture_tests(void)
{
    TCase *tests = tcase_create("capture");
    tcase_add_loop_test(tests, an_outline_never_claims_more_than_ran_inside, 0, SEEDS);
    tcase_add_loop_test(tests, a_call_that_makes_a_million_keeps_its_outline, 0, 2);
    tcase_add_loop_test(tests, the_slowest_are_kept_in_any_order, 0, SEEDS);
    tcase_add_test(tests, a_full_pool_gives_up_its_shortest);
    tcase_add_loop_test(tests, slower_than_counts_the_slow_requests_alone, 0, SEEDS);
    tcase_add_test(tests, a_trace_accounts_for_every_call_and_leaves_room_for_new_paths);
    ADD_TABLE_TEST(tests, rules_are_read_as_people_type_them, RULES);
    tcase_add_test(tests, a_thread_with_no_cpu_time_yet_is_no_refusal_by_the_kernel);
    return tests;
}
