#include "preload/store/naming.h"

#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "preload/base/files.h"
#include "preload/config/settings.h"
#include "tests/unit/preload/suites.h"

static const struct naming_facts FACTS = {
    .folder = "/nowhere/job", .program = "/opt/bin/server", .host = "node7", .pid = 4321, .rank = 12};

static const struct {
    const char *pattern;
    const char *path;
} PATTERNS[] = {
    {SETTINGS_DEFAULT_OUTPUT, "/nowhere/job/cygprof.server.4321.dump"},
    {"/nowhere/%h/%e-%r.%p", "/nowhere/node7/server-12.4321"},
    {"out/plain.dump", "/nowhere/job/out/plain.dump"},
    {"%p%p", "/nowhere/job/43214321"},
    {"100%%.%%p", "/nowhere/job/100%.%p"},
    {"%%%e", "/nowhere/job/%server"},
    {"%h/", "/nowhere/job/node7/cygprof.server.4321.dump"},
};

static const char *const BAD_PATTERNS[] = {"%", "a.dump%", "%x", "%E", "%%%", "%5p"};

static const char *expand(const char *pattern, const struct naming_facts *facts)
{
    static char chars[PATH_MAX];
    struct text path = text_in(chars, sizeof chars);
    naming_expand(&path, pattern, facts);
    return chars;
}

START_TEST(patterns_expand)
{
    ck_assert(settings_output_is_valid(PATTERNS[_i].pattern));
    ck_assert_str_eq(expand(PATTERNS[_i].pattern, &FACTS), PATTERNS[_i].path);
}
END_TEST

START_TEST(unknown_fields_are_refused)
{
    ck_assert(!settings_output_is_valid(BAD_PATTERNS[_i]));
}
END_TEST

START_TEST(outside_mpi_the_rank_is_zero)
{
    struct naming_facts facts = FACTS;
    facts.rank = -1;
    ck_assert_str_eq(expand("%r.dump", &facts), "/nowhere/job/0.dump");
}
END_TEST

START_TEST(a_folder_gets_the_default_name)
{
    struct naming_facts facts = FACTS;
    facts.folder = ".";
    ck_assert_int_eq(mkdir("dumps", 0700), 0);
    ck_assert_str_eq(expand("dumps", &facts), "./dumps/cygprof.server.4321.dump");
}
END_TEST

START_TEST(a_long_name_stays_in_its_buffer)
{
    char chars[] = "0123456789abcdefghij";
    struct text path = text_in(chars, 16);
    naming_expand(&path, "%e%e%e", &FACTS);
    ck_assert(path.overflowed);
    ck_assert_str_eq(chars + 16, "ghij");
}
END_TEST

struct publication {
    struct text *path;
    const struct dump_header *header;
};

static void publish_draft(void *context)
{
    const struct publication *job = context;
    ck_assert_int_eq(naming_publish("draft", job->path, job->header), 0);
}

/* Publishes a dump of that run as a.dump, and returns the name that it got. */
static const char *publish(uint64_t run_id)
{
    static char chars[PATH_MAX];
    struct dump_header header = {.magic = DUMP_MAGIC, .run_id = run_id, .pid = FACTS.pid};
    ck_assert(g_file_set_contents_full("draft", (char *)&header, sizeof header, G_FILE_SET_CONTENTS_NONE,
                                       0600, NULL));
    struct text path = text_in(chars, sizeof chars);
    text_add(&path, "a.dump");
    struct publication job = {&path, &header};
    files_do(publish_draft, &job);
    return chars;
}

static uint64_t run_in(const char *path)
{
    g_autofree char *bytes = NULL;
    ck_assert(g_file_get_contents(path, &bytes, NULL, NULL));
    return ((const struct dump_header *)bytes)->run_id;
}

START_TEST(every_earlier_run_is_kept)
{
    for (uint64_t run_id = 1; run_id <= 4; run_id++)
        ck_assert_str_eq(publish(run_id), "a.dump");
    ck_assert_uint_eq(run_in("a.dump"), 4);
    ck_assert_uint_eq(run_in("a.dump.old"), 3);
    ck_assert_uint_eq(run_in("a.dump.old.2"), 2);
    ck_assert_uint_eq(run_in("a.dump.old.1"), 1);
}
END_TEST

START_TEST(the_same_run_gets_suffixes)
{
    ck_assert_str_eq(publish(1), "a.dump");
    ck_assert_str_eq(publish(1), "a.4321.dump");
    ck_assert_str_eq(publish(1), "a.4321-2.dump");
}
END_TEST

START_TEST(a_live_dump_keeps_its_name)
{
    ck_assert_int_eq(flock(open(publish(1), O_RDWR), LOCK_EX), 0);
    ck_assert_str_eq(publish(2), "a.4321.dump");
    ck_assert_uint_eq(run_in("a.dump"), 1);
}
END_TEST

TCase *naming_tests(void)
{
    TCase *tests = tcase_create("naming");
    ADD_TABLE_TEST(tests, patterns_expand, PATTERNS);
    ADD_TABLE_TEST(tests, unknown_fields_are_refused, BAD_PATTERNS);
    tcase_add_test(tests, outside_mpi_the_rank_is_zero);
    tcase_add_test(tests, a_folder_gets_the_default_name);
    tcase_add_test(tests, a_long_name_stays_in_its_buffer);
    tcase_add_test(tests, every_earlier_run_is_kept);
    tcase_add_test(tests, the_same_run_gets_suffixes);
    tcase_add_test(tests, a_live_dump_keeps_its_name);
    return tests;
}
