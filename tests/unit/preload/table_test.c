#include "preload/base/table.h"

#include "tests/unit/preload/suites.h"

enum { SEEDS = 24, STEPS = 20000, MOST_KEYS = 4096 };

/* Counters, aligned addresses, and pairs that differ only in their high half. */
static const unsigned KEY_SHIFTS[] = {0, 12, 32, 51};

static void expect_same(const struct table *table, void *const *model, unsigned keys, unsigned shift)
{
    for (uint64_t i = 1; i <= keys; i++)
        EXPECT(table_get(table, i << shift) == model[i], "key %u differs", (unsigned)i);
}

/* Few keys keep the table small, so that runs of entries often wrap around its end. It is checked after each
 * step while it grows. */
START_TEST(a_table_behaves_as_an_array)
{
    static void *model[MOST_KEYS + 1];
    static char values[STEPS];
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    unsigned shift = KEY_SHIFTS[(size_t)_i % G_N_ELEMENTS(KEY_SHIFTS)];
    unsigned keys = MOST_KEYS >> (_i / (int)G_N_ELEMENTS(KEY_SHIFTS) * 2 % 10);
    struct table table = {0};
    for (unsigned step = 0; step < STEPS; step++) {
        uint64_t i = (uint64_t)g_rand_int_range(random, 1, (int)keys + 1);
        model[i] = &values[step];
        EXPECT(table_set(&table, i << shift, model[i]), "no memory");

        if (step < keys || step % MOST_KEYS == 0)
            expect_same(&table, model, keys, shift);
    }
    expect_same(&table, model, keys, shift);
}
END_TEST

START_TEST(a_cleared_table_starts_afresh)
{
    struct table table = {0};

    for (uint64_t key = 1; key <= 100; key++)
        ck_assert(table_set(&table, key, &table));
    table_clear(&table);
    ck_assert(table_set(&table, 50, &table));
    for (uint64_t key = 1; key <= 100; key++)
        ck_assert_ptr_eq(table_get(&table, key), key == 50 ? &table : NULL);
}
END_TEST

TCase *table_tests(void)
{
    TCase *tests = tcase_create("table");
    tcase_add_loop_test(tests, a_table_behaves_as_an_array, 0, SEEDS);
    tcase_add_test(tests, a_cleared_table_starts_afresh);
    return tests;
}
