/* Each file of tests gives one suite. A property test is a loop whose index seeds its random numbers, so
 * a failure names the seed that repeats it. Every test has a process and an empty folder of its own. */
#ifndef CYGPROF_TESTS_PRELOAD_SUITES_H
#define CYGPROF_TESTS_PRELOAD_SUITES_H

#include <check.h>
#include <glib.h>

#define ADD_TABLE_TEST(tests, test, table) tcase_add_loop_test(tests, test, 0, G_N_ELEMENTS(table))

/* For long loops: Check's own assertions write to a file even when they hold. */
#define EXPECT(condition, ...) ((condition) ? (void)0 : ck_abort_msg(__VA_ARGS__))

TCase *calls_tests(void);
TCase *capture_tests(void);
TCase *clock_tests(void);
TCase *control_tests(void);
TCase *durations_tests(void);
TCase *globs_tests(void);
TCase *naming_tests(void);
TCase *percent_tests(void);
TCase *sharing_tests(void);
TCase *slots_tests(void);
TCase *switches_tests(void);
TCase *table_tests(void);
TCase *values_tests(void);

/* A number of 0 to `most_bits` bits, each length as likely as any other. */
static inline guint64 random_magnitude(GRand *random, int most_bits)
{
    guint64 high = g_rand_int(random);
    guint64 word = high << 32 | g_rand_int(random);
    int bits = g_rand_int_range(random, 0, most_bits + 1);
    return bits ? word >> (64 - bits) : 0;
}

#endif
