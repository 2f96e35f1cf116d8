/* Each file of tests gives one suite. A property test is a loop whose index seeds its random numbers, so
 * a failure names the seed that repeats it. */
#ifndef CYGPROF_TESTS_READER_SUITES_H
#define CYGPROF_TESTS_READER_SUITES_H

#include <check.h>
#include <glib.h>

#define ADD_TABLE_TEST(tests, test, table) tcase_add_loop_test(tests, test, 0, G_N_ELEMENTS(table))

TCase *cost_tests(void);
TCase *damage_tests(void);
TCase *diff_tests(void);
TCase *estimates_tests(void);
TCase *figures_tests(void);
TCase *filter_tests(void);
TCase *live_tests(void);
TCase *merge_tests(void);
TCase *names_tests(void);
TCase *plumbing_tests(void);
TCase *notes_tests(void);
TCase *slow_tests(void);
TCase *threads_tests(void);
TCase *views_tests(void);

#endif
