#include "preload/config/values.h"

#include "tests/unit/preload/suites.h"

enum { SEEDS = 5, UNTOUCHED = 77 };

static const struct {
    const char *text;
    uint64_t bytes;
} SIZES[] = {
    {"4096", 4096},
    {"0", 0},
    {"100 bytes", 100},
    {"256M", 256 << 20},
    {"256mb", 256 << 20},
    {"1.5 GiB", 3 << 29},
    {".5k", 512},
    {"2.K", 2048},
    {" \t16 Kb\r\n", 16 << 10},
    {"0010k", 10 << 10},
    {"3T", UINT64_C(3) << 40},
    {"0.2500000000000000000000000001G", 1 << 28},
};

static const char *const NOT_SIZES[] = {
    "",    " ",    "M",    ".",   "-1M",  "1e6",       "0x10",
    "1 2", "1,5G", "1..5", "1MM", "10ms", "16777216T", "18446744073709551616"};

static const struct {
    const char *text;
    bool on;
} SWITCHES[] = {{"on", true},   {"ON", true},    {" Yes ", true},  {"true", true}, {"1", true},
                {"OFF", false}, {"no\n", false}, {"False", false}, {"0", false}};

static const char *const NOT_SWITCHES[] = {"", "o", "of", "offf", "on off", "2", "10", "o n"};

START_TEST(sizes_are_read_as_typed)
{
    uint64_t bytes = UNTOUCHED;
    ck_assert(value_size(SIZES[_i].text, &bytes));
    ck_assert_uint_eq(bytes, SIZES[_i].bytes);
}
END_TEST

START_TEST(what_is_no_size_is_refused)
{
    uint64_t bytes = UNTOUCHED;
    ck_assert(!value_size(NOT_SIZES[_i], &bytes));
    ck_assert_uint_eq(bytes, UNTOUCHED);
}
END_TEST

START_TEST(any_spelling_of_a_size_gives_that_size)
{
    static const char *const spaces[] = {"", " ", "\t "};
    static const char *const endings[] = {"", "b", "B", "iB", "ib"};
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    for (int i = 0; i < 2000; i++) {
        int eighths = g_rand_int_range(random, 0, 1 << 20);
        int power = g_rand_int_range(random, 0, 4);
        const char *space = spaces[g_rand_int(random) % G_N_ELEMENTS(spaces)];
        const char *ending = endings[g_rand_int(random) % G_N_ELEMENTS(endings)];
        g_autofree char *text =
            g_strdup_printf("%s%d.%03d%s%c%s%s", space, eighths / 8, eighths % 8 * 125, space,
                            (g_rand_boolean(random) ? "kmgt" : "KMGT")[power], ending, space);
        uint64_t bytes = 0;
        EXPECT(value_size(text, &bytes) && bytes == (uint64_t)eighths << (10 * power + 7), "misread: '%s'",
               text);
    }
}
END_TEST

START_TEST(switches_are_read_as_typed)
{
    bool on = !SWITCHES[_i].on;
    ck_assert(value_switch(SWITCHES[_i].text, &on));
    ck_assert_int_eq(on, SWITCHES[_i].on);
}
END_TEST

START_TEST(what_is_no_switch_is_refused)
{
    bool on = true;
    bool off = false;
    ck_assert(!value_switch(NOT_SWITCHES[_i], &on) && !value_switch(NOT_SWITCHES[_i], &off));
    ck_assert(on && !off);
}
END_TEST

START_TEST(a_word_matches_whole_in_any_case)
{
    ck_assert(value_is(" MonoTonic\n", "monotonic"));
    ck_assert(!value_is("mono", "monotonic"));
    ck_assert(!value_is("tsc2", "tsc"));
}
END_TEST

TCase *values_tests(void)
{
    TCase *tests = tcase_create("values");
    ADD_TABLE_TEST(tests, sizes_are_read_as_typed, SIZES);
    ADD_TABLE_TEST(tests, what_is_no_size_is_refused, NOT_SIZES);
    tcase_add_loop_test(tests, any_spelling_of_a_size_gives_that_size, 0, SEEDS);
    ADD_TABLE_TEST(tests, switches_are_read_as_typed, SWITCHES);
    ADD_TABLE_TEST(tests, what_is_no_switch_is_refused, NOT_SWITCHES);
    tcase_add_test(tests, a_word_matches_whole_in_any_case);
    return tests;
}
