#include "format/slots.h"

#include <inttypes.h>

#include "tests/unit/preload/suites.h"

enum { SEEDS = 5, VALUES = 200000 };

START_TEST(slots_cover_every_value_once)
{
    uint64_t next = 0;
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++) {
        EXPECT(slot_floor(slot) == next, "a gap before slot %u", slot);
        next += slot_width(slot);
        EXPECT(slot_of(slot_floor(slot)) == slot && slot_of(next - 1) == slot, "slot %u loses an end", slot);
    }
    ck_assert_uint_eq(next - 1, UINT64_MAX);
}
END_TEST

START_TEST(the_middle_of_a_slot_is_within_a_64th)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    for (int i = 0; i < VALUES; i++) {
        uint64_t value = random_magnitude(random, 64);
        unsigned slot = slot_of(value);
        uint64_t middle = slot_floor(slot) + slot_width(slot) / 2;
        EXPECT(slot < SLOT_COUNT && MAX(middle, value) - MIN(middle, value) <= value / 64,
               "%" PRIu64 " is taken for %" PRIu64, value, middle);
    }
}
END_TEST

TCase *slots_tests(void)
{
    TCase *tests = tcase_create("slots");
    tcase_add_test(tests, slots_cover_every_value_once);
    tcase_add_loop_test(tests, the_middle_of_a_slot_is_within_a_64th, 0, SEEDS);
    return tests;
}
