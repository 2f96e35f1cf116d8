/* Open calls, handlers' trees, shared trees, and what the header confesses. */
#include <errno.h>

#include "tests/unit/reader/draft.h"
#include "tests/unit/reader/suites.h"

START_TEST(open_calls_run_to_the_end_on_the_threads_clock)
{
    g_autoptr(draft_t) draft = draft_new();
    draft->state = DUMP_STATE_OPEN;
    draft->end_ticks = 1100;
    struct dump_thread *thread = draft_thread(draft, "main");
    struct dump_node *outer = draft_node(draft, thread, NULL, draft_function(draft, "main"));
    struct dump_node *inner = draft_node(draft, thread, outer, draft_function(draft, "wait"));
    outer->calls = inner->calls = 1;
    outer->entered_ticks = 100;
    outer->self_ticks = 300;
    thread->last_ticks = inner->entered_ticks = 400;
    thread->paused_ticks = 100;
    thread->current = draft_ref(draft, inner);

    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    const struct figures *figures = &find_edge(profile, "main", "wait")->figures;
    ck_assert_double_eq(figures->total_ns, 600);
    ck_assert_double_eq(figures->self_ns, 600);
    ck_assert_uint_eq(figures_open_calls(figures), 1);
    ck_assert_double_nan(figures_percentile(figures, 500));
    ck_assert_double_eq(find_edge(profile, NULL, "main")->figures.total_ns, 900);
    const GArray *open = ((struct thread *)profile->threads->pdata[0])->open_calls;
    ck_assert_uint_eq(open->len, 2);
    ck_assert_str_eq(g_array_index(open, struct open_call, 1).function->symbol.name, "wait");
    ck_assert(has_warning(profile, "cut short"));
}
END_TEST

START_TEST(a_handlers_tree_joins_its_thread_by_path)
{
    g_autoptr(draft_t) draft = draft_new();
    dump_ref work = draft_function(draft, "work");
    struct dump_thread *thread = draft_thread(draft, "main"), *handlers = draft_thread(draft, "");
    handlers->owner = draft_ref(draft, thread);
    draft_calls(draft, draft_node(draft, thread, NULL, work), 1, 1000);
    struct dump_node *echo = draft_node(draft, handlers, NULL, work);
    echo->self_ticks = -60;
    draft_calls(draft, draft_node(draft, handlers, echo, draft_function(draft, "on_signal")), 2, 30);

    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    const struct edge *edge = find_edge(profile, NULL, "work");
    ck_assert_uint_eq(profile->threads->len, 1);
    ck_assert_uint_eq(edge->spread.count, 1);
    ck_assert_double_eq(edge->figures.self_ns, 940);
    ck_assert_double_eq(edge->figures.total_ns, 1000);
    ck_assert_uint_eq(find_edge(profile, "work", "on_signal")->figures.calls, 2);
}
END_TEST

/* Three tenants, of 10, 20 and 60 ns; the first two have left. */
static draft_t *shared_tree(void)
{
    draft_t *draft = draft_new();
    struct dump_thread *thread = draft_thread(draft, "pool");
    thread->tenants = 3;
    thread->flags = DUMP_THREAD_MIXED_NAMES;
    struct dump_node *node = draft_node(draft, thread, NULL, draft_function(draft, "job"));
    draft_calls(draft, node, 9, 10);
    struct dump_spread *spread = draft_add(draft, sizeof *spread);
    *spread = (struct dump_spread){.function = node->function,
                                   .threads = 2,
                                   .calls = 3,
                                   .sum_ticks = 30,
                                   .squares = {500},
                                   .max_ticks = 20};
    thread->spreads = draft_ref(draft, spread);
    return draft;
}

START_TEST(tenants_count_in_the_spread)
{
    g_autoptr(draft_t) draft = shared_tree();
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    const struct moments *spread = &find_edge(profile, NULL, "job")->spread;
    ck_assert_uint_eq(spread->count, 3);
    ck_assert_double_eq(moments_mean(spread), 30);
    ck_assert_double_eq_tol(moments_stddev(spread), 21.602, 0.001);
    ck_assert_double_eq(spread->max_ns, 60);
    ck_assert_uint_eq(profile->warnings->len, 0);
}
END_TEST

START_TEST(filters_do_not_pretend_to_split_tenants)
{
    g_autoptr(draft_t) draft = shared_tree();
    struct query query = {.under = globs_of("job"), .thread = globs_of("po*")};
    g_autoptr(profile_t) profile = draft_read(draft, &query);
    ck_assert(find_edge(profile, NULL, "job")->spread_unknown);
    ck_assert(has_warning(profile, "--thread is not exact"));
    query_clear(&query);
}
END_TEST

START_TEST(processes_are_chosen_by_name_or_pid)
{
    static const char *const globs[] = {"server", "4?", "client"};
    g_autoptr(draft_t) draft = shared_tree();
    struct query query = {.process = globs_of(globs[_i])};
    g_autoptr(profile_t) profile = draft_read(draft, &query);
    ck_assert_uint_eq(profile_calls(profile), _i < 2 ? 9 : 0);
    ck_assert(has_warning(profile, "No process matches") == (_i == 2));
    query_clear(&query);
}
END_TEST

START_TEST(every_caveat_is_one_warning_however_many_dumps)
{
    g_autoptr(draft_t) draft = draft_new();
    for (int kind = 0; kind < DUMP_CAVEAT_KINDS; kind++)
        draft->caveats[kind] = 1;
    draft->full_errno = EFBIG;
    draft->clock = DUMP_CLOCK_MONOTONIC_FALLBACK;
    g_autoptr(profile_t) profile = draft_read_all((draft_t *[]){draft, draft, NULL}, NULL);
    ck_assert_uint_eq(profile->warnings->len, DUMP_CAVEAT_KINDS + 2);
    ck_assert(has_warning(profile, "ulimit -f") && has_warning(profile, "monotonic clock"));
}
END_TEST

TCase *threads_tests(void)
{
    TCase *tests = tcase_create("threads");
    tcase_add_test(tests, open_calls_run_to_the_end_on_the_threads_clock);
    tcase_add_test(tests, a_handlers_tree_joins_its_thread_by_path);
    tcase_add_test(tests, tenants_count_in_the_spread);
    tcase_add_test(tests, filters_do_not_pretend_to_split_tenants);
    tcase_add_loop_test(tests, processes_are_chosen_by_name_or_pid, 0, 3);
    tcase_add_test(tests, every_caveat_is_one_warning_however_many_dumps);
    return tests;
}
