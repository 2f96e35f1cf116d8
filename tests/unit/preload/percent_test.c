#include "format/percent.h"

#include "tests/unit/preload/suites.h"

static const struct {
    const char *text;
    uint32_t ppm;
} GOOD[] = {{"3%", 30000},   {" 3 %\t\n", 30000}, {"0.5%", 5000},
            {"0,5%", 5000},  {".5%", 5000},       {"3.%", 30000},
            {"003%", 30000}, {"1000%", 10000000}, {"0.0001%", 1},
            {"off", 0},      {" OFF ", 0},        {"1.23456789012345678901234567890%", 12345}};

static const char *const BAD[] = {
    "",    " ",   "%",          ".%",      "3",      "0.03", "0%",      "0.00001%",
    "-3%", "+3%", "3%%",        "3% x",    "1.2.3%", "1 0%", "1e1%",    "1001%",
    "o",   "of",  "1000.0001%", "offline", "off%",   "on",   "429497%", "18446744073709551619%"};

START_TEST(budgets_are_read_as_people_type_them)
{
    uint32_t ppm = 77;
    ck_assert_msg(percent_read(GOOD[_i].text, &ppm), "'%s' is refused", GOOD[_i].text);
    ck_assert_uint_eq(ppm, GOOD[_i].ppm);
}
END_TEST

START_TEST(a_bad_budget_changes_nothing)
{
    uint32_t ppm = 77;
    ck_assert_msg(!percent_read(BAD[_i], &ppm), "'%s' is taken", BAD[_i]);
    ck_assert_uint_eq(ppm, 77);
}
END_TEST

START_TEST(every_printed_budget_is_read_back)
{
    for (uint32_t wanted = 1; wanted <= PERCENT_MOST_PPM; wanted += 1 + wanted / 1000) {
        char text[32];
        uint32_t ppm = 0;
        g_snprintf(text, sizeof text, "%u.%04u%%", wanted / PERCENT_PPM, wanted % PERCENT_PPM);
        EXPECT(percent_read(text, &ppm) && ppm == wanted, "%s is read as %u", text, ppm);
    }
}
END_TEST

TCase *percent_tests(void)
{
    TCase *tests = tcase_create("percent");
    ADD_TABLE_TEST(tests, budgets_are_read_as_people_type_them, GOOD);
    ADD_TABLE_TEST(tests, a_bad_budget_changes_nothing, BAD);
    tcase_add_test(tests, every_printed_budget_is_read_back);
    return tests;
}
