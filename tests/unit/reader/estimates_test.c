/* What samples and spells make of retired functions. */
#include <math.h>
#include <string.h>

#include "format/capture.h"
#include "symbolizer/diff/metrics.h"
#include "symbolizer/explain/incidents.h"
#include "symbolizer/export/formats.h"
#include "tests/fuzz/exercise.h"
#include "tests/unit/reader/server.h"
#include "tests/unit/reader/suites.h"

static struct dump_spell_count *add_count(draft_t *draft, dump_ref function, uint64_t calls, uint64_t seen)
{
    struct dump_spell_count *count = add_estimate(draft, sizeof *count, DUMP_ESTIMATE_COUNT);
    *count = (struct dump_spell_count){count->head, function, 0, calls, seen};
    return count;
}

/* All the calls that it saw were timed, at `ticks` each. */
static struct dump_spell *add_spell(draft_t *draft, dump_ref caller, dump_ref function, unsigned seen,
                                    uint64_t ticks)
{
    struct dump_node *node = draft_node(draft, draft_at(draft, draft->threads), NULL, function);
    node->parent = caller;
    node->flags = DUMP_NODE_UNSPLIT | DUMP_MEASURE_SPELL << DUMP_MEASURE_SHIFT;
    for (unsigned i = 0; i < seen; i++)
        draft_finish(draft, node, ticks);
    struct dump_spell *spell = draft_add(draft, sizeof *spell);
    *spell = (struct dump_spell){{node->annexes, DUMP_ANNEX_SPELL}, seen, 0};
    node->annexes = draft_ref(draft, spell);
    return spell;
}

/* scan has a million more calls. Those that were timed took twice as long as the samples allow. */
static struct dump_spell *add_scan_spell(draft_t *draft, const struct server *server)
{
    add_count(draft, server->scan, 1000000, 200);
    return add_spell(draft, server->parse, server->scan, 200, US);
}

START_TEST(samples_divide_a_timed_calls_self_time)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    /* Only their proportions count. */
    server.own->self_ns *= 2, server.in_parse->self_ns *= 2, server.in_scan->self_ns *= 2;
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    assert_near(of(profile, "handle")->self_ns, 200e6);
    assert_near(of(profile, "handle")->total_ns, 1000e6);
    assert_near(find_edge(profile, "handle", "parse")->figures.total_ns, 800e6);
    assert_near(of(profile, "parse")->self_ns, 300e6);
    assert_near(find_edge(profile, "parse", "scan")->figures.self_ns, 500e6);
    assert_near(profile_self_ns(profile), 1000e6);
    ck_assert_uint_eq(profile->warnings->len, 0);
    assert_shows(profile, &VIEW_FUNCTIONS, &FORMAT_JSON,
                 "\"main\".*\"estimated\":false,\"estimated_calls\":1,");
    assert_shows(profile, &VIEW_FUNCTIONS, &FORMAT_JSON,
                 "\"handle\".*\"estimated\":true,\"estimated_calls\":1000,");
    assert_shows(profile, &VIEW_FUNCTIONS, &FORMAT_JSON,
                 "\"scan\".*\"calls\":0,.*\"estimated\":true,\"estimated_calls\":null");
}
END_TEST

START_TEST(waits_are_not_divided_whether_seen_or_not)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    server.own->self_ns = server.in_parse->self_ns = 0;
    server.in_scan->self_ns = 100 * MS;
    g_autoptr(profile_t) unseen = draft_read(draft, NULL);
    assert_near(of(unseen, "scan")->self_ns, 121e6);

    struct dump_off_cpu *off = draft_add(draft, sizeof *off);
    *off = (struct dump_off_cpu){{server.handle->annexes, DUMP_ANNEX_OFF_CPU}, 900 * MS, 0, 10 * MS, 1};
    server.handle->annexes = draft_ref(draft, off);
    g_autoptr(profile_t) seen = draft_read(draft, NULL);
    assert_near(of(seen, "scan")->self_ns, 90e6);
    assert_near(of(seen, "handle")->self_ns, 910e6);
}
END_TEST

START_TEST(no_instant_counts_twice_and_time_beneath_is_in_no_path)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    server.in_scan->self_ns -= 100 * MS;
    add_path(draft, server.handle, server.in_scan, server.handle->function, 100 * MS);
    add_path(draft, server.top, add_path(draft, server.top, NULL, 0, 0), add_retired(draft, "loop"), 0)
        ->beneath_ns = 990 * MS;
    add_path(draft, NULL, add_path(draft, NULL, NULL, 0, 0), server.scan, 7 * MS);
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    assert_near(of(profile, "handle")->total_ns, 1000e6);
    assert_near(of(profile, "handle")->self_ns, 300e6);
    assert_near(of(profile, "loop")->total_ns, 990e6);
    assert_near(find_edge(profile, "main", "loop")->figures.total_ns, 990e6);
    assert_near(find_edge(profile, NULL, "scan")->figures.total_ns, 7e6);
    g_autofree char *tree = render(profile, &VIEW_TREE, &FORMAT_CSV);
    ck_assert_ptr_null(strstr(tree, "loop"));
}
END_TEST

START_TEST(under_an_unsplit_node_the_paths_are_edges)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    server.top->flags = DUMP_NODE_CUT;
    server.handle->flags = DUMP_NODE_UNSPLIT;
    server.handle->parent = server.top->function;
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    assert_near(find_edge(profile, "handle", "parse")->figures.total_ns, 800e6);
    assert_near(find_edge(profile, "parse", "scan")->figures.total_ns, 500e6);
    FOR_EACH (const struct node, path, profile->tree.nodes)
        ck_assert(node_is(path, DUMP_NODE_UNSPLIT) == (path->caller != NULL));
}
END_TEST

static void assert_agrees(const struct figures *figures, uint64_t calls, double total_ns)
{
    ck_assert_uint_eq(figures_all_calls(figures), calls);
    assert_near(figures->total_ns, total_ns);
    assert_near(moments_mean(&figures->finished) * (double)calls, total_ns);
    ck_assert(figures->self_ns <= figures->total_ns && !figures->estimate.is_uncounted);
}

START_TEST(a_rows_count_total_and_durations_agree)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    add_scan_spell(draft, &server);
    draft->flags = DUMP_HEADER_WAITS_ESTIMATED;
    g_autoptr(profile_t) profile = _i ? draft_read_merged(draft, _i - 1) : draft_read(draft, NULL);
    unsigned copies = _i ? 2 : 1;
    const struct figures *rows[] = {of(profile, "scan"), &find_edge(profile, "parse", "scan")->figures};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        assert_agrees(rows[i], copies * UINT64_C(1000000), copies * 500e6);
        assert_near(figures_percentile(rows[i], 500), 500);
        ck_assert(rows[i]->calls == 0 && figures_open_calls(rows[i]) == 0);
        ck_assert(figures_support(rows[i], 990) && !figures_support(rows[i], 999));
    }
    assert_near(profile->cost.hooks_ns, copies * 1001 * 170.0);
    ck_assert(!has_warning(profile, "cap") && !has_warning(profile, "newer"));
    assert_shows(profile, &VIEW_FUNCTIONS, &FORMAT_TEXT, "† is retired \\(2\\)\\.\\s≈\\sis\\sestimated");
    assert_shows(profile, &VIEW_FUNCTIONS, &FORMAT_TEXT, "off\\sthe\\sCPU\\sis\\sestimated");
}
END_TEST

START_TEST(calls_divide_as_seen_and_unknown_callers_by_time)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    server.in_scan->self_ns = 400 * MS;
    add_path(draft, server.handle, server.own, server.scan, 100 * MS);
    add_count(draft, server.scan, 10000, 100);
    add_spell(draft, server.parse, server.scan, 30, 50 * US);
    draft_thread(draft, "other");
    add_spell(draft, server.top->function, server.scan, 20, US);
    add_spell(draft, 0, server.scan, 50, US);
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    assert_agrees(of(profile, "scan"), 10000, 500e6);
    assert_agrees(&find_edge(profile, "parse", "scan")->figures, 3000 + 4000, 400e6);
    assert_agrees(&find_edge(profile, "handle", "scan")->figures, 1000, 100e6);
    /* No sample fell here, as is likely for so short a time. */
    assert_agrees(&find_edge(profile, "main", "scan")->figures, 2000, 2e6);
    ck_assert_ptr_null(find_edge(profile, NULL, "scan"));
}
END_TEST

START_TEST(a_count_that_the_samples_contradict_is_not_given)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    add_count(draft, server.scan, 10000, 100);
    add_spell(draft, server.parse, server.scan, 100, US);
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    ck_assert(figures_all_calls(of(profile, "scan")) == 0 && of(profile, "scan")->estimate.is_uncounted);
    assert_near(of(profile, "scan")->total_ns, 500e6);
}
END_TEST

START_TEST(a_total_with_few_samples_rises_by_three_periods_at_most)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    server.in_scan->self_ns = 2 * MS;
    server.own->self_ns += 498 * MS;
    add_scan_spell(draft, &server);
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    assert_agrees(of(profile, "scan"), 1000000, 5e6);
}
END_TEST

START_TEST(timed_calls_stand_in_for_spells_that_jumped_and_stay_open)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    struct dump_node *timed = draft_node(draft, server.thread, server.top, server.scan);
    draft_calls(draft, timed, 50, 100);
    draft_calls(draft, timed, 50, 300);
    timed->calls++;
    g_autoptr(profile_t) uncounted = draft_read(draft, NULL);
    assert_shows(uncounted, &VIEW_FUNCTIONS, &FORMAT_JSON,
                 "\"scan\".*\"calls\":101,\"open_calls\":1,.*\"mean_ns\":null.*\"p50_ns\":null");
    assert_shows(uncounted, &VIEW_FUNCTIONS, &FORMAT_TEXT, "scan † +≥101 ");

    add_scan_spell(draft, &server)->jumped = 23;
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    const struct figures *scan = of(profile, "scan");
    assert_agrees(scan, 1000101, 500e6 + 20000);
    ck_assert_double_eq_tol(scan->finished.max_ns / scan->min_ns, 3, 1e-6);
    ck_assert(scan->calls == 101 && figures_open_calls(scan) == 1);
}
END_TEST

START_TEST(what_samples_cannot_see_is_partial_and_not_scaled)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    add_count(draft, server.scan, 1000000, 200)->flags = DUMP_COUNT_INLINED;
    add_spell(draft, server.parse, server.scan, 200, US);
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    assert_near(moments_mean(&of(profile, "scan")->finished), 1000);
    assert_near(of(profile, "scan")->total_ns, 500e6);
    ck_assert(of(profile, "scan")->partial && has_warning(profile, "inlined") &&
              !has_warning(profile, "cap"));
}
END_TEST

START_TEST(filters_take_their_part_of_the_calls)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    add_scan_spell(draft, &server);
    server.top->self_ticks = 500 * MS;
    server.top->sum_ticks += 500 * MS;
    struct dump_sampled_path *outside =
        add_path(draft, server.top, add_path(draft, server.top, NULL, 0, 0), server.parse, 0);
    add_path(draft, server.top, outside, server.scan, 500 * MS);
    struct query query = {.under = globs_of("handle")};
    g_autoptr(profile_t) under = draft_read(draft, &query);
    assert_agrees(of(under, "scan"), 500000, 500e6);
    query_clear(&query);
    query.hide = globs_of("parse");
    g_autoptr(profile_t) hiding = draft_read(draft, &query);
    assert_agrees(&find_edge(hiding, "handle", "scan")->figures, 500000, 500e6);
    assert_near(of(hiding, "handle")->self_ns, 500e6);
    ck_assert_uint_eq(under->warnings->len + hiding->warnings->len, 0);
    query_clear(&query);
}
END_TEST

START_TEST(estimates_subtract_and_counters_only_rise)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    struct dump_spell_count *count = add_count(draft, server.scan, 1000000, 200);
    add_spell(draft, server.parse, server.scan, 200, US);
    g_autoptr(draft_t) earlier = g_memdup2(draft, draft->used_bytes);
    draft_calls(draft, server.handle, 100, MS);
    server.in_scan->self_ns += 100 * MS;
    g_autoptr(profile_t) between_spells = draft_read_since(draft, earlier);
    assert_near(of(between_spells, "scan")->self_ns, 100e6);
    ck_assert(of(between_spells, "scan")->estimate.is_uncounted);
    count->calls += 5000;
    g_autoptr(profile_t) since = draft_read_since(draft, earlier);
    ck_assert_uint_eq(figures_all_calls(of(since, "scan")), 5000);
    assert_near(of(since, "handle")->self_ns, 0);

    g_autoptr(profile_t) profile = draft_read(draft, &(struct query){.wants_process_edges = true});
    assert_shows(profile, &VIEW_EDGES, &FORMAT_PROMETHEUS,
                 "cygprof_self_seconds_total{function=\"handle\".*} 1.100000000");
    assert_shows(profile, &VIEW_EDGES, &FORMAT_PROMETHEUS,
                 "cygprof_estimated_calls{function=\"scan\",parent=\"parse\"} 1005000");
    g_autofree char *text = render(profile, &VIEW_EDGES, &FORMAT_PROMETHEUS);
    ck_assert_ptr_null(strstr(text, "_total{function=\"scan\""));
}
END_TEST

static const struct {
    uint64_t calls;
    const char *text, *json;
} ROUGH_COUNTS[] = {{1234, " ≈1.23k ", "\"estimated_calls\":1234\\b"},
                    {12345, " ≈12.3k ", "\"estimated_calls\":12345\\b"},
                    {123456, " ≈123k ", "\"estimated_calls\":123456\\b"},
                    {999600, " ≈1.00M ", "\"estimated_calls\":999600\\b"}};

START_TEST(an_estimated_count_has_three_digits_in_text)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    add_count(draft, server.scan, ROUGH_COUNTS[_i].calls, 200);
    add_spell(draft, server.parse, server.scan, 200, 500 * MS / ROUGH_COUNTS[_i].calls);
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    assert_shows(profile, &VIEW_EDGES, &FORMAT_TEXT, ROUGH_COUNTS[_i].text);
    assert_shows(profile, &VIEW_EDGES, &FORMAT_JSON, ROUGH_COUNTS[_i].json);
}
END_TEST

START_TEST(estimates_are_marked_everywhere)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    add_scan_spell(draft, &server);
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    assert_shows(profile, &VIEW_EDGES, &FORMAT_TEXT, "≈50.0%.* scan † +parse +≈1.00M .*≈500ns");
    assert_shows(profile, &VIEW_EDGES, &FORMAT_TEXT, "≈20.0%.* handle +main +1,000 +(1.00s +)?1.00ms");
    assert_shows(profile, &VIEW_TREE, &FORMAT_TEXT, "≈50.0%.* scan † +≈1.00M");
    assert_shows(profile, &VIEW_HISTOGRAM, &FORMAT_TEXT, "≈1.00M calls, min ≈500 ns");
    assert_shows(profile, &VIEW_THREADS, &FORMAT_JSON, "\"stack\":null,\"estimated\":true");
    assert_shows(profile, &VIEW_TREE, &FORMAT_FOLDED, "main;handle;parse ≈;scan ≈ 500000000");
    assert_shows(profile, &VIEW_FUNCTIONS, &FORMAT_DOT, "≈1.00M calls");
}
END_TEST

START_TEST(without_samples_retired_time_is_said_to_be_the_callers)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    ((struct dump_function *)draft_at(draft, server.parse))->flags = DUMP_FUNCTION_HAS_GAPS;
    g_autoptr(profile_t) sampled = draft_read(draft, NULL);
    ck_assert(!has_warning(sampled, "brought back"));
    draft->estimates = 0;
    draft->sampled_ns = draft->sample_period_ns = 0;
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    ck_assert(has_warning(profile, "brought back"));
    assert_shows(profile, &VIEW_EDGES, &FORMAT_TEXT,
                 "\\(estimated\\)\\.\\s†\\sis\\sretired\\s\\(1\\):\\sits\\slater");
}
END_TEST

START_TEST(stale_and_stray_records_are_passed_over)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    dump_ref *fields[] = {&server.in_scan->node, &server.in_scan->parent, &server.in_scan->function};
    *fields[_i] = draft->threads;
    add_count(draft, draft->threads, 1, 1);
    add_estimate(draft, sizeof(struct dump_annex), 99);
    g_autoptr(profile_t) stray = draft_read(draft, NULL);
    ck_assert(figures_are_empty(of(stray, "scan")) && of(stray, "parse")->self_ns > 0);
    draft->estimates_clears++;
    g_autoptr(profile_t) stale = draft_read(draft, NULL);
    ck_assert(figures_sampled_ns(of(stale, "parse")) == 0 && stale->cost.sampled_ns == 0);
    assert_near(of(stale, "handle")->self_ns, 1000e6);
}
END_TEST

START_TEST(damaged_estimates_give_a_report_or_a_refusal)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    add_scan_spell(draft, &server);
    add_spell(draft, 0, server.scan, 3, 20);
    uint32_t *first = (uint32_t *)server.own, *end = draft_at(draft, draft->used_bytes);
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    for (int i = 0; i < 6; i++) {
        const uint32_t values[] = {0,
                                   UINT32_MAX,
                                   server.scan,
                                   draft->threads,
                                   draft_ref(draft, server.handle),
                                   draft_ref(draft, server.in_parse)};
        int words = i % 2 ? (int)(end - first) : 70;
        first[g_rand_int_range(random, 0, words)] = values[g_rand_int_range(random, 0, G_N_ELEMENTS(values))];
    }
    exercise_dump(draft, draft->used_bytes, g_rand_int(random));
}
END_TEST

START_TEST(a_slow_call_and_a_diff_go_by_what_was_timed)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    add_scan_spell(draft, &server);
    draft_calls(draft, server.handle, 1, 30 * MS);
    struct dump_slow_call *call = draft_add(draft, sizeof *call);
    *call = (struct dump_slow_call){.serial = 1,
                                    .serial_again = 1,
                                    .node = draft_ref(draft, server.handle),
                                    .ticks = 30 * MS,
                                    .depth = 1};
    call->items[0] = (struct dump_item){.node = call->node, .self_ticks = 30 * MS};
    draft->slow_calls = draft_ref(draft, call);
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    g_autoptr(incidents_t) slow = incidents_find(profile, &EVERYTHING);
    ck_assert_uint_eq(slow->incidents->len, 1);
    const struct verdict *verdict = &g_array_index(slow->incidents, struct verdict, 0);
    ck_assert_uint_eq(verdict->outline->len, 1);
    ck_assert_double_eq_tol(verdict_step(verdict, 0)->usual_self_ns, 1e6, 2e4);

    g_autofree struct metrics *metrics = metrics_new(profile);
    const struct metrics *scan = &metrics[find_edge(profile, "parse", "scan")->function->id];
    for (int metric = 0; metric < METRICS; metric++)
        ck_assert(isnan(scan->of[metric]));
    assert_near(scan->estimated_ns, 515e6);
    assert_near(metrics[find_edge(profile, "main", "handle")->function->id].self_ns, 1030e6);
    assert_near(metrics_hooks_ns(profile), 170);
}
END_TEST

START_TEST(calls_that_were_timed_only_at_first_are_not_held_to_be_unusual)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    struct dump_node *timed = draft_node(draft, server.thread, server.handle, server.parse);
    draft_calls(draft, timed, 5000, 2 * US);
    server.handle->calls++;
    draft_finish(draft, server.handle, 10 * MS);
    struct dump_slow_call *call = draft_add(draft, sizeof *call);
    *call = (struct dump_slow_call){.serial = 1,
                                    .serial_again = 1,
                                    .node = draft_ref(draft, server.handle),
                                    .ticks = 10 * MS,
                                    .depth = 1};
    call->items[0] =
        (struct dump_item){.node = draft_ref(draft, timed), .calls = 5000, .self_ticks = 10 * MS};
    draft->slow_calls = draft_ref(draft, call);
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    assert_shows(profile, &VIEW_SLOW, &FORMAT_JSON,
                 "10.0 ms computing in parse; hooks that are retired.*\"usual_calls\":null");
    assert_shows(profile, &VIEW_SLOW, &FORMAT_TEXT, "10.0 ms +\\? +5,000 +\\? +parse");
}
END_TEST

TCase *estimates_tests(void)
{
    TCase *tests = tcase_create("estimates");
    tcase_add_test(tests, samples_divide_a_timed_calls_self_time);
    tcase_add_test(tests, waits_are_not_divided_whether_seen_or_not);
    tcase_add_test(tests, no_instant_counts_twice_and_time_beneath_is_in_no_path);
    tcase_add_test(tests, under_an_unsplit_node_the_paths_are_edges);
    tcase_add_loop_test(tests, a_rows_count_total_and_durations_agree, 0, 2 + POOLING_BY_PROGRAM);
    tcase_add_test(tests, calls_divide_as_seen_and_unknown_callers_by_time);
    tcase_add_test(tests, a_count_that_the_samples_contradict_is_not_given);
    tcase_add_test(tests, a_total_with_few_samples_rises_by_three_periods_at_most);
    tcase_add_test(tests, timed_calls_stand_in_for_spells_that_jumped_and_stay_open);
    tcase_add_test(tests, what_samples_cannot_see_is_partial_and_not_scaled);
    tcase_add_test(tests, filters_take_their_part_of_the_calls);
    tcase_add_test(tests, estimates_subtract_and_counters_only_rise);
    ADD_TABLE_TEST(tests, an_estimated_count_has_three_digits_in_text, ROUGH_COUNTS);
    tcase_add_test(tests, estimates_are_marked_everywhere);
    tcase_add_test(tests, without_samples_retired_time_is_said_to_be_the_callers);
    tcase_add_loop_test(tests, stale_and_stray_records_are_passed_over, 0, 3);
    tcase_add_loop_test(tests, damaged_estimates_give_a_report_or_a_refusal, 0, 40);
    tcase_add_test(tests, a_slow_call_and_a_diff_go_by_what_was_timed);
    tcase_add_test(tests, calls_that_were_timed_only_at_first_are_not_held_to_be_unusual);
    return tests;
}
