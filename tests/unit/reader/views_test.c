#include <json.h>
#include <string.h>

#include "symbolizer/explain/tails.h"
#include "tests/fuzz/exercise.h"
#include "tests/unit/reader/draft.h"
#include "tests/unit/reader/suites.h"

static const struct query EVERYTHING = {0};

/* main > handle > fetch > take_lock, where take_lock is slow 3 times in 100; and 60 dull functions. */
static draft_t *server(void)
{
    draft_t *draft = draft_new();
    struct dump_thread *thread = draft_thread(draft, "main");
    struct dump_node *top = draft_node(draft, thread, NULL, draft_function(draft, "main")), *node = top;
    draft_calls(draft, top, 1, 40000000);
    top->self_ticks = 1000;
    const char *chain[] = {"handle", "fetch", "take_lock"};
    for (int i = 0; i < 3; i++) {
        node = draft_node(draft, thread, node, draft_function(draft, chain[i]));
        draft_calls(draft, node, 970, 1200 - i * 100);
        draft_calls(draft, node, 30, 1000200 - i * 100);
        node->self_ticks = i < 2 ? 100000 : node->self_ticks;
    }
    for (int i = 0; i < 60; i++) {
        g_autofree char *name = g_strdup_printf("dull_function_with_a_long_name_%d", i);
        draft_calls(draft, draft_node(draft, thread, top, draft_function(draft, name)), 20, 6000 + i);
    }
    return draft;
}

static char *render(draft_t *draft, const struct view *view, const struct format *format, int limit)
{
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    return exercise_render(
        format, &(struct report){profile, &EVERYTHING, view, view->default_sort, limit, {80, 24, false}});
}

START_TEST(a_tail_is_told_once_at_its_cause)
{
    g_autoptr(draft_t) draft = server();
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    g_autoptr(GArray) tails = tails_find(profile, &EVERYTHING);
    ck_assert_uint_eq(tails->len, 1);
    ck_assert_str_eq(g_array_index(tails, struct tail, 0).edge->function->symbol.name, "take_lock");
    ck_assert_double_eq_tol(g_array_index(tails, struct tail, 0).excess_ns, 30e6, 0.02 * 30e6);
}
END_TEST

START_TEST(text_fits_one_screen_and_says_what_it_cut)
{
    g_autoptr(draft_t) draft = server();
    for (const struct view *const *view = VIEWS; *view; view++) {
        g_autofree char *text = render(draft, *view, &FORMAT_TEXT, LIMIT_DEFAULT);
        g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
        ck_assert_uint_le(g_strv_length(lines), 24);
        /* These show records that this dump lacks. */
        if ((*view)->empty || (*view)->has_text_without_rows)
            continue;
        ck_assert_ptr_nonnull(strstr(text, "take_lock"));
        ck_assert(*view == &VIEW_THREADS || strstr(text, "of 64. --limit 0"));
    }
}
END_TEST

START_TEST(text_leaves_out_a_percentile_that_json_gives)
{
    g_autoptr(draft_t) draft = draft_new();
    draft_calls(draft, draft_node(draft, draft_thread(draft, "main"), NULL, draft_function(draft, "rare")),
                99, 5000);
    g_autofree char *text = render(draft, &VIEW_EDGES, &FORMAT_TEXT, LIMIT_DEFAULT);
    ck_assert(strstr(text, "p50") && !strstr(text, "p99"));
    g_autofree char *json = render(draft, &VIEW_EDGES, &FORMAT_JSON, LIMIT_DEFAULT);
    ck_assert(strstr(json, "\"p99_ns\":5000,") && strstr(json, "\"parent\":null"));
}
END_TEST

START_TEST(a_cut_tree_keeps_the_way_to_its_heaviest_paths)
{
    g_autoptr(draft_t) draft = server();
    g_autofree char *text = render(draft, &VIEW_TREE, &FORMAT_JSON, 4);
    json_object *report = json_tokener_parse(text), *rows = json_object_object_get(report, "tree");
    ck_assert_uint_eq(json_object_array_length(rows), 4);
    json_object *last = json_object_array_get_idx(rows, 3);
    ck_assert_str_eq(json_object_get_string(json_object_object_get(last, "function")), "take_lock");
    ck_assert_int_eq(json_object_get_int(json_object_object_get(last, "depth")), 3);
    json_object_put(report);
}
END_TEST

START_TEST(histogram_bins_hold_every_finished_call)
{
    g_autoptr(draft_t) draft = server();
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    g_autoptr(GArray) bins =
        view_data_rows(&(struct report){profile, &EVERYTHING, &VIEW_HISTOGRAM, COLUMN_SELF, 1, {0}});
    ck_assert_uint_eq(bins->len, 2);
    ck_assert_uint_eq(rows_at(bins, 0)->count, 970);
    ck_assert_uint_eq(rows_at(bins, 1)->count, 30);
    ck_assert(rows_at(bins, 1)->low_ns <= 1e6 && 1e6 < rows_at(bins, 1)->high_ns);
}
END_TEST

static const char *const CELLS[][2] = {
    {"=cmd|x", "\n'=cmd|x,"},          {"+1", "\n'+1,"},       {" -1", "\n' -1,"},
    {"@SUM(A1)", "\n'@SUM(A1),"},      {"\t=1", "\n\\x09=1,"}, {"a;=1", "\n\"a;'=1\","},
    {"a,\"b\"", "\n\"a,\"\"b\"\"\","},
};

START_TEST(no_csv_cell_is_a_formula)
{
    g_autoptr(draft_t) draft = draft_new();
    draft_calls(draft,
                draft_node(draft, draft_thread(draft, "main"), NULL, draft_function(draft, CELLS[_i][0])), 1,
                5);
    g_autofree char *text = render(draft, &VIEW_EDGES, &FORMAT_CSV, LIMIT_DEFAULT);
    ck_assert_msg(strstr(text, CELLS[_i][1]), "%s", text);
}
END_TEST

START_TEST(hostile_text_is_harmless_in_every_view)
{
    g_autoptr(draft_t) draft = server();
    draft->command = draft_text(draft, "\033]0;title\a");
    draft->state = DUMP_STATE_OPEN;
    struct dump_node *node = draft_node(draft, draft_thread(draft, "\033[2J\xff"), NULL,
                                        draft_function(draft, "a\342\200\256\n\xc2\x9b"));
    draft_calls(draft, node, 200, 9000000);
    node->entered_ticks = 1;
    for (unsigned view = 0; VIEWS[view]; view++)
        ck_assert(exercise_dump(draft, draft->used_bytes, view));
}
END_TEST

START_TEST(sort_takes_column_names_and_lists_them)
{
    ck_assert_int_eq(view_find_sort(&VIEW_EDGES, "p99", NULL), COLUMN_P99);
    ck_assert_int_eq(view_find_sort(&VIEW_EDGES, "p99_ns", NULL), COLUMN_P99);
    g_autoptr(GError) error = NULL;
    ck_assert_int_eq(view_find_sort(&VIEW_EDGES, "speed", &error), COLUMN_END);
    ck_assert_ptr_nonnull(strstr(error->message, "total_ns, self_ns"));
}
END_TEST

TCase *views_tests(void)
{
    TCase *tests = tcase_create("views");
    tcase_add_test(tests, a_tail_is_told_once_at_its_cause);
    tcase_add_test(tests, text_fits_one_screen_and_says_what_it_cut);
    tcase_add_test(tests, text_leaves_out_a_percentile_that_json_gives);
    tcase_add_test(tests, a_cut_tree_keeps_the_way_to_its_heaviest_paths);
    tcase_add_test(tests, histogram_bins_hold_every_finished_call);
    ADD_TABLE_TEST(tests, no_csv_cell_is_a_formula, CELLS);
    tcase_add_test(tests, hostile_text_is_harmless_in_every_view);
    tcase_add_test(tests, sort_takes_column_names_and_lists_them);
    return tests;
}
