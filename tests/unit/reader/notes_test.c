/* What a report says of its own limits: torn copies, the library's pauses, and figures that it lacks. */
#include <errno.h>

#include "format/capture.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/merging.h"
#include "tests/unit/reader/draft.h"
#include "tests/unit/reader/suites.h"

static const struct query EVERYTHING = {.wants_paths = true};

/* main > handle, which is called 1,000 times for 1 ms. */
struct server {
    struct dump_thread *thread;
    struct dump_node *top, *handle;
};

static struct server add_server(draft_t *draft)
{
    struct server server = {.thread = draft_thread(draft, "main")};
    server.top = draft_node(draft, server.thread, NULL, draft_function(draft, "main"));
    server.handle = draft_node(draft, server.thread, server.top, draft_function(draft, "handle"));
    draft_calls(draft, server.top, 1, 1000000000);
    server.top->self_ticks = 0;
    draft_calls(draft, server.handle, 1000, 1000000);
    return server;
}

static void add_pauses(draft_t *draft, struct dump_thread *thread, unsigned count, uint64_t ticks)
{
    if (!thread->pauses)
        thread->pauses = draft_ref(draft, draft_add(draft, sizeof(struct dump_pauses)));
    struct dump_pauses *pauses = draft_at(draft, thread->pauses);
    pauses->sum_ticks += count * ticks;
    pauses->longest_ticks = MAX(pauses->longest_ticks, ticks);
    pauses->counts[g_bit_storage(ticks) - 1] += count;
}

static char *render(const struct profile *profile, const struct view *view, const struct format *format,
                    enum column_id sort)
{
    return exercise_render(
        format, &(struct report){profile, &EVERYTHING, view, sort, LIMIT_DEFAULT, {400, 40, false}});
}

static const struct {
    unsigned count;
    uint64_t ticks;
    const char *told;
} PAUSES[] = {{11, 200000, "real p99 of handle"},
              {600, 200000, "real p50 of handle"},
              {10, 50000000, NULL},
              {5000, 60000, NULL}};

START_TEST(pauses_are_told_only_if_they_could_move_a_percentile)
{
    g_autoptr(draft_t) draft = draft_new();
    add_pauses(draft, add_server(draft).thread, PAUSES[_i].count, PAUSES[_i].ticks);
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    g_autofree char *text = render(profile, &VIEW_EDGES, &FORMAT_TEXT, COLUMN_SELF);
    ck_assert_msg(PAUSES[_i].told ? strstr(text, PAUSES[_i].told) != NULL : !strstr(text, "paused"), "%s",
                  text);
}
END_TEST

static void assert_json_has(const struct profile *profile, const struct view *view, const char *part)
{
    g_autofree char *json = render(profile, view, &FORMAT_JSON, view->default_sort);
    ck_assert_msg(strstr(json, part), "no %s in %s", part, json);
}

START_TEST(pauses_add_up_and_subtract)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    g_autoptr(profile_t) uncounted = draft_read(draft, NULL);
    assert_json_has(uncounted, &VIEW_EDGES, "\"pauses\":null,\"warnings\"");

    add_pauses(draft, server.thread, 3, 1000);
    g_autoptr(draft_t) earlier = g_memdup2(draft, draft->used_bytes);
    add_pauses(draft, server.thread, 2, 7000);
    g_autoptr(profile_t) since = draft_read_since(draft, earlier);
    assert_json_has(since, &VIEW_EDGES,
                    "\"pauses\":{\"count\":2,\"sum_ns\":14000,\"longest_ns\":7000},\"warnings\"");
    g_autoptr(profile_t) merged = draft_read_merged(draft, _i);
    assert_json_has(merged, &VIEW_EDGES,
                    "\"pauses\":{\"count\":10,\"sum_ns\":34000,\"longest_ns\":7000},\"warnings\"");
    assert_json_has(merged, &VIEW_EDGES, "\"pauses\":{\"count\":5,\"sum_ns\":17000,\"longest_ns\":7000}}]");
}
END_TEST

START_TEST(a_slow_call_shows_the_librarys_part_apart)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    draft_calls(draft, server.handle, 1, 50000000);
    add_pauses(draft, server.thread, 1, 1000);
    struct dump_slow_call *call = draft_add(draft, sizeof *call);
    *call = (struct dump_slow_call){.serial = 1,
                                    .serial_again = 1,
                                    .node = draft_ref(draft, server.handle),
                                    .ticks = 50000000,
                                    .own_ticks = _i ? 20000000 : 1000};
    draft->slow_calls = draft_ref(draft, call);
    g_autoptr(profile_t) profile = draft_read_merged(draft, POOLING_NONE);
    assert_json_has(profile, &VIEW_SLOW, "\"duration_ns\":50000000");
    assert_json_has(profile, &VIEW_SLOW, _i ? "\"cygprof_ns\":20000000" : "\"cygprof_ns\":1000,");
    g_autofree char *text = render(profile, &VIEW_SLOW, &FORMAT_TEXT, COLUMN_DURATION);
    ck_assert((strstr(text, "cygprof paused it for another") != NULL) == _i);
}
END_TEST

START_TEST(self_time_is_never_above_the_total)
{
    g_autoptr(draft_t) earlier = draft_new();
    struct server server = add_server(earlier);
    /* As if each had been copied between the two stores of a hook. */
    server.handle->sum_ticks += 5000000;
    g_autoptr(draft_t) later = g_memdup2(earlier, earlier->used_bytes);
    ((struct dump_node *)draft_at(later, draft_ref(earlier, server.handle)))->self_ticks += 900000000;
    g_autoptr(profile_t) profile = _i ? draft_read_since(later, earlier) : draft_read(later, NULL);
    const struct edge *edge = find_edge(profile, "main", "handle");
    const struct figures *all[] = {&edge->figures, &edge->function->figures,
                                   &tree_node(&profile->tree, 1)->figures};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        ck_assert_double_eq(all[i]->self_ns, _i ? 9e8 : 19e8);
        ck_assert_double_eq(all[i]->total_ns, all[i]->self_ns);
    }
    ck_assert(has_warning(profile, "such as that of handle, are lower bounds"));
}
END_TEST

/* cp reads the header first, and the rest while the process goes on. */
START_TEST(a_plain_copy_of_a_live_dump_reads_and_is_marked)
{
    g_autoptr(draft_t) draft = draft_new();
    struct server server = add_server(draft);
    draft->state = DUMP_STATE_OPEN;
    dump_ref known = draft_function(draft, "known");
    struct dump_header header = *draft;
    draft_calls(draft, draft_node(draft, server.thread, server.top, known), 7, 100);
    if (_i == 1)
        draft_node(draft, server.thread,
                   draft_node(draft, server.thread, server.handle, draft_function(draft, "newer")), known);
    if (_i == 2)
        server.handle->histogram = draft_ref(draft, draft_add(draft, 64));
    if (_i == 3)
        server.handle->entered_ticks = (server.top->entered_ticks = 5) + 1;
    size_t size = draft->used_bytes;
    *draft = header;

    g_autoptr(image_t) image = image_from_memory("copy", draft, size);
    g_autoptr(records_t) records = records_parse(image, NULL);
    ck_assert_ptr_nonnull(records);
    g_autoptr(symbols_t) symbols = symbols_new_without_files();
    struct aggregator *aggregator = aggregator_new(symbols, &EVERYTHING);
    merging_add_records(aggregator, records);
    g_autoptr(profile_t) profile = aggregator_finish(aggregator);
    ck_assert_uint_eq(profile_calls(profile), 1008);
    ck_assert(find_edge(profile, "main", "handle")->figures.partial == (_i == 1 || _i == 2));
    ck_assert(has_warning(profile, "torn") == (_i != 0));
}
END_TEST

START_TEST(rows_without_the_sorted_figure_come_last)
{
    g_autoptr(draft_t) draft = draft_new();
    add_server(draft);
    g_autoptr(profile_t) profile = draft_read(draft, NULL);
    static const enum column_id ids[] = {COLUMN_P50, COLUMN_P90, COLUMN_P99, COLUMN_P999, COLUMN_PARENT};
    for (size_t i = 0; i < G_N_ELEMENTS(ids); i++) {
        g_autoptr(GArray) rows = view_edge_rows(&(struct report){profile, &EVERYTHING, .sort = ids[i]});
        ck_assert_str_eq(rows_at(rows, 0)->function->symbol.name, "handle");
    }
}
END_TEST

START_TEST(every_loss_that_the_library_counts_has_words)
{
    g_autoptr(draft_t) draft = draft_new();
    add_server(draft);
    for (int kind = 0; kind <= DUMP_CAVEAT_NAMESPACE; kind++)
        draft->caveats[kind] = 2;
    draft->flags = DUMP_HEADER_COMMAND_CUT | DUMP_HEADER_NO_CLOCK;
    draft->full_errno = EPERM;
    g_autoptr(profile_t) profile = draft_read_merged(draft, POOLING_BY_PROGRAM);
    static const char *const parts[] = {"4 uses of dlmopen", "tail call to code", "loop of tail calls",
                                        "command line",      "reading the clock", "seccomp"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        ck_assert_msg(has_warning(profile, parts[i]), "%s", parts[i]);
    ck_assert(!has_warning(profile, "newer cygprof"));
}
END_TEST

TCase *notes_tests(void)
{
    TCase *tests = tcase_create("notes");
    ADD_TABLE_TEST(tests, pauses_are_told_only_if_they_could_move_a_percentile, PAUSES);
    tcase_add_loop_test(tests, pauses_add_up_and_subtract, POOLING_NONE, POOLING_BY_PROGRAM + 1);
    tcase_add_loop_test(tests, a_slow_call_shows_the_librarys_part_apart, 0, 2);
    tcase_add_loop_test(tests, self_time_is_never_above_the_total, 0, 2);
    tcase_add_loop_test(tests, a_plain_copy_of_a_live_dump_reads_and_is_marked, 0, 4);
    tcase_add_test(tests, rows_without_the_sorted_figure_come_last);
    tcase_add_test(tests, every_loss_that_the_library_counts_has_words);
    return tests;
}
