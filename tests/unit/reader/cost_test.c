/* What the report says of the library's own cost, and of whether a budget was held. */
#include "tests/unit/reader/server.h"
#include "tests/unit/reader/suites.h"

START_TEST(samples_measure_the_hooks_share)
{
    g_autoptr(draft_t) draft = draft_new();
    add_server(draft);
    draft->budget_ppm = 0;
    draft->estimates = 0;
    draft->call_cost_q8 = 100000 * 256;
    g_autoptr(profile_t) unhooked = draft_read(draft, NULL);
    draft->sampled_own_ns = 400 * MS;
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    double share = (400 + 10 * 0.1001) / 1010;
    assert_near(cost_share(&profile->cost) * 1e9, share * 1e9);
    assert_near(cost_share(&unhooked->cost) * 1e9, 1.001 / 1010 * 1e9);
    assert_near(of(profile, "main")->overhead_ns, share * 1e9 * 1000 / 1001);
    assert_shows(profile, &VIEW_EDGES, &FORMAT_TEXT, "about 39.7% of the CPU time, a slowdown of 1.66×\\. ");
    assert_shows(profile, &VIEW_EDGES, &FORMAT_JSON, "\"overhead_ns\":397030693,\"budget_held\":null");
}
END_TEST

static const struct {
    uint64_t cpu_ms, own_ms;
    bool is_held;
} BUDGETS[] = {{1000, 30, true}, {1000, 50, true}, {1000, 60, false}, {20, 10, true}, {1000, 500, false}};

START_TEST(a_budget_that_was_not_held_is_told_first)
{
    g_autoptr(draft_t) draft = draft_new();
    add_server(draft);
    draft->cpu_ns = draft->sampled_ns = BUDGETS[_i].cpu_ms * MS;
    draft->sampled_own_ns = BUDGETS[_i].own_ms * MS;
    draft->caveats[DUMP_CAVEAT_NO_SHARE] = 2;
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    bool is_held = BUDGETS[_i].is_held;
    assert_shows(profile, &VIEW_EDGES, &FORMAT_JSON,
                 is_held ? "\"budget_held\":true" : "\"budget_held\":false");
    assert_shows(profile, &VIEW_EDGES, &FORMAT_TEXT,
                 is_held ? "^server" : "^The budget of 3% was not held: cygprof added (6.3|98.0)% to");
    assert_shows(profile, &VIEW_EDGES, &FORMAT_TEXT, "Note: 2 new processes recorded nothing");
}
END_TEST

START_TEST(processes_too_short_for_a_spell_are_told_of_if_they_matter)
{
    g_autoptr(draft_t) parent = draft_new(), child = draft_new();
    add_server(parent);
    add_server(child);
    child->cpu_ns = 2 * MS;
    parent->cpu_ns = (_i ? 30 : 50) * MS;
    g_autoptr(profile_t) profile = draft_read_all((draft_t *[]){parent, child, NULL}, NULL);
    ck_assert(has_warning(profile, "too short for a spell") == _i);
}
END_TEST

TCase *cost_tests(void)
{
    TCase *tests = tcase_create("cost");
    tcase_add_test(tests, samples_measure_the_hooks_share);
    ADD_TABLE_TEST(tests, a_budget_that_was_not_held_is_told_first, BUDGETS);
    tcase_add_loop_test(tests, processes_too_short_for_a_spell_are_told_of_if_they_matter, 0, 2);
    return tests;
}
