#include <string.h>
#include <sys/stat.h>

#include "symbolizer/dump/find.h"
#include "tests/fuzz/exercise.h"
#include "tests/unit/reader/simulation.h"
#include "tests/unit/reader/suites.h"

static draft_t *sound_dump(int seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GArray) calls = simulation_new(random);
    return simulation_record(calls, 12);
}

static void assert_refused(const void *bytes, size_t size, const char *cause)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(image_t) image = image_from_memory("bad.dump", bytes, size);
    ck_assert_ptr_null(records_parse(image, &error));
    ck_assert_msg(strstr(error->message, "bad.dump") && strstr(error->message, cause), "%s", error->message);
}

START_TEST(other_files_are_told_for_what_they_are)
{
    assert_refused("", 0, "empty");
    assert_refused("\177ELF....", 8, "cygprof run -- ./bad.dump");
    assert_refused("PERFILE2", 8, "perf report");
    assert_refused("hello", 5, "not a cygprof dump");
    g_autoptr(draft_t) draft = sound_dump(0);
    draft->version++;
    assert_refused(draft, draft->used_bytes, "newer cygprof");
}
END_TEST

START_TEST(every_truncation_is_refused)
{
    g_autoptr(draft_t) draft = sound_dump(0);
    for (size_t size = sizeof draft->magic; size < draft->used_bytes; size += 61)
        assert_refused(draft, size, "truncated");
}
END_TEST

START_TEST(loops_and_stray_references_are_refused)
{
    g_autoptr(draft_t) draft = draft_new();
    struct dump_thread *thread = draft_thread(draft, "main");
    struct dump_node *node = draft_node(draft, thread, NULL, draft_function(draft, "f"));
    draft_calls(draft, node, 1, 1 << 30);
    struct dump_wide_block *block = draft_at(draft, node->annexes);
    const struct {
        uint32_t *field, value;
    } faults[] = {{&node->older, thread->nodes},
                  {&node->parent, thread->nodes},
                  {&node->function, draft->threads},
                  {&node->histogram, draft->used_bytes},
                  {&node->histogram, 8},
                  {&thread->owner, draft->threads},
                  {&thread->nodes, thread->nodes + 4},
                  {&block->annex.older, node->annexes},
                  {&block->first_slot, SLOT_COUNT},
                  {draft_at(draft, draft->command), UINT32_MAX}};
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        uint32_t sound = *faults[i].field;
        *faults[i].field = faults[i].value;
        assert_refused(draft, draft->used_bytes, "damaged");
        *faults[i].field = sound;
    }
    ck_assert(exercise_dump(draft, draft->used_bytes, 0));
}
END_TEST

START_TEST(shared_records_cannot_multiply_the_work)
{
    g_autoptr(draft_t) draft = draft_new();
    struct dump_thread *thread = draft_thread(draft, "main");
    struct dump_node *first = draft_node(draft, thread, NULL, draft_function(draft, "f"));
    for (int octave = 24; octave < 60; octave++)
        draft_calls(draft, first, 1, UINT64_C(1) << octave);
    for (int i = 0; i < 1000; i++)
        draft_node(draft, thread, first, first->function)->annexes = first->annexes;
    assert_refused(draft, draft->used_bytes, "overlaps");
}
END_TEST

START_TEST(a_very_deep_path_needs_no_stack_and_little_output)
{
    enum { DEPTH = 30000 };
    g_autoptr(draft_t) draft = draft_new();
    struct dump_thread *thread = draft_thread(draft, "main");
    dump_ref function = draft_function(draft, "f");
    struct dump_node *node = NULL;
    for (int i = 0; i < DEPTH; i++) {
        node = draft_node(draft, thread, node, function);
        node->calls = node->entered_ticks = 1;
    }
    struct query query = {.under = globs_of("f"), .hide = globs_of("g"), .wants_paths = true};
    g_autoptr(profile_t) profile = draft_read(draft, &query);
    struct report report = {profile, &query, &VIEW_TREE, COLUMN_TOTAL, LIMIT_NONE, {80, 24, false}};
    g_autofree char *text = exercise_render(&FORMAT_TEXT, &report);
    ck_assert_ptr_nonnull(strstr(text, "29999 f"));
    ck_assert_uint_lt(strlen(text), (size_t)DEPTH * 100);
    query_clear(&query);
}
END_TEST

START_TEST(random_damage_gives_a_report_or_a_refusal)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(draft_t) draft = sound_dump(_i);
    unsigned accepted = 0;
    for (int round = 0; round < 150; round++) {
        g_autofree uint32_t *words = g_memdup2(draft, draft->used_bytes);
        int count = (int)(draft->used_bytes / sizeof *words), first = DUMP_HEADER_BYTES / sizeof *words;
        for (int i = 0; i < 12; i++) {
            const uint32_t values[] = {0, UINT32_MAX, 1U << 31, g_rand_int(random) % 32,
                                       words[g_rand_int_range(random, first, count)]};
            int at = i ? g_rand_int_range(random, first, count) : g_rand_int_range(random, 4, 72);
            words[at] = values[g_rand_int(random) % G_N_ELEMENTS(values)];
        }
        accepted += exercise_dump(words, draft->used_bytes, g_rand_int(random));
    }
    ck_assert_uint_gt(accepted, 0);
}
END_TEST

START_TEST(bad_files_in_a_folder_do_not_hide_the_good)
{
    g_autofree char *folder = g_dir_make_tmp("cygprof-XXXXXX", NULL);
    g_autoptr(draft_t) draft = sound_dump(0);
    g_autofree char *good = draft_save(draft, folder, "good.dump");
    draft->functions = 12;
    g_free(draft_save(draft, folder, "bad\033.dump"));
    g_autofree char *pipe = g_build_filename(folder, "pipe.dump", NULL);
    ck_assert_int_eq(mkfifo(pipe, 0600), 0);

    g_autoptr(GPtrArray) paths = find_named((char *[]){folder, good, NULL}, NULL);
    g_autoptr(symbols_t) symbols = symbols_new_without_files();
    g_autoptr(profile_t) profile = aggregate_files(paths, symbols, &(struct query){0}, NULL);
    remove_folder(folder);
    ck_assert_uint_eq(profile->processes->len, 1);
    ck_assert(has_warning(profile, "bad\\x1b.dump is damaged"));
    ck_assert(has_warning(profile, "pipe.dump is not a regular file"));
}
END_TEST

START_TEST(the_newest_run_is_all_that_share_its_id)
{
    g_autofree char *folder = g_dir_make_tmp("cygprof-XXXXXX", NULL);
    g_autoptr(draft_t) draft = draft_new();
    const char *names[] = {"parent.dump", "other.dump", "child.dump"};
    for (int i = 0; i < 3; i++) {
        draft->run_id = i % 2;
        draft->start_unix_ns = i;
        g_free(draft_save(draft, folder, names[i]));
    }
    g_autoptr(GPtrArray) paths = find_newest_run(folder, NULL);
    remove_folder(folder);
    ck_assert_uint_eq(paths->len, 2);
    ck_assert(g_str_has_suffix(paths->pdata[0], "child.dump") &&
              g_str_has_suffix(paths->pdata[1], "parent.dump"));
}
END_TEST

TCase *damage_tests(void)
{
    TCase *tests = tcase_create("damage");
    tcase_add_test(tests, other_files_are_told_for_what_they_are);
    tcase_add_test(tests, every_truncation_is_refused);
    tcase_add_test(tests, loops_and_stray_references_are_refused);
    tcase_add_test(tests, shared_records_cannot_multiply_the_work);
    tcase_add_test(tests, a_very_deep_path_needs_no_stack_and_little_output);
    tcase_add_loop_test(tests, random_damage_gives_a_report_or_a_refusal, 0, 8);
    tcase_add_test(tests, bad_files_in_a_folder_do_not_hide_the_good);
    tcase_add_test(tests, the_newest_run_is_all_that_share_its_id);
    return tests;
}
