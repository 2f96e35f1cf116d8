/* What threads share with no lock, used by many at once. */
#include <string.h>

#include "preload/base/critical.h"
#include "preload/base/map.h"
#include "preload/base/memory.h"
#include "preload/store/store.h"

#include "tests/unit/preload/recording.h"
#include "tests/unit/preload/suites.h"

enum { THREADS = 8, STEPS = 40000, HELD = 64, FUNCTIONS = 2000 };

static void in_threads(GThreadFunc function)
{
    GThread *threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        threads[i] = g_thread_new(NULL, function, GINT_TO_POINTER(i + 1));
    for (int i = 0; i < THREADS; i++)
        g_thread_join(threads[i]);
}

static void *use_memory(void *number)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(GPOINTER_TO_UINT(number));
    struct {
        char *bytes;
        size_t count;
    } held[HELD] = {0};
    char mark = (char)GPOINTER_TO_INT(number);
    for (int step = 0; step < STEPS; step++) {
        int at = g_rand_int_range(random, 0, HELD);
        for (size_t i = 0; i < held[at].count; i += 16)
            EXPECT(held[at].bytes[i] == mark, "a block was given out twice");
        memory_put(held[at].bytes, held[at].count);
        held[at].count = 1 + random_magnitude(random, 12);
        held[at].bytes = memory_get(held[at].count);
        EXPECT(held[at].bytes && !held[at].bytes[held[at].count - 1], "a block is not zeroed");
        memset(held[at].bytes, mark, held[at].count);
    }
    critical_end();
    return NULL;
}

START_TEST(no_block_has_two_owners)
{
    in_threads(use_memory);
}
END_TEST

static struct map map;
static int wins;

static void *fill_map(void *number)
{
    for (uint64_t key = 0; key < STEPS; key++) {
        void *first = map_add(&map, key << 12, number);
        EXPECT(first && map_get(&map, key << 12) == first, "a key has two values");
        g_atomic_int_add(&wins, first == number);
    }
    critical_end();
    return NULL;
}

START_TEST(each_key_has_one_winner)
{
    in_threads(fill_map);
    ck_assert_int_eq(wins, STEPS);
    ck_assert_ptr_null(map_get(&map, 1));
}
END_TEST

static void *call_all(void *number)
{
    for (unsigned function = 1; function <= FUNCTIONS; function++)
        recording_call(function, 0);
    return number;
}

START_TEST(threads_that_learn_the_same_functions_leave_a_sound_dump)
{
    recording_start(RECORDING_COUNTER);
    in_threads(call_all);
    uint32_t at = DUMP_HEADER_BYTES;
    while (at < recording_header()->used_bytes) {
        const struct dump_extent *extent = recording_at(at);
        EXPECT(extent->bytes && extent->bytes % 64 == 0, "the extent at %u is not whole", at);
        at += extent->bytes;
    }
    ck_assert_uint_eq(at, recording_header()->used_bytes);
    static dump_ref used[FUNCTIONS + 1];
    unsigned calls = 0;
    for (dump_ref ref = recording_header()->threads; ref;) {
        const struct dump_thread *thread = recording_at(ref);
        for (const struct dump_node *node = recording_at(thread->nodes); node != recording_at(0);
             node = recording_at(node->older)) {
            dump_ref *known = &used[recording_function(node->function)];
            EXPECT(!*known || *known == node->function, "a function has two records in use");
            *known = node->function;
            calls += (unsigned)node->calls;
        }
        EXPECT(thread->older < ref, "a link leads upwards");
        ref = thread->older;
    }
    ck_assert_uint_eq(calls, THREADS * FUNCTIONS);
    unsigned listed = 0;
    for (dump_ref ref = recording_header()->functions; ref;) {
        const struct dump_function *function = recording_at(ref);
        listed += used[recording_function(ref)] == ref;
        EXPECT(function->older < ref, "a link leads upwards");
        ref = function->older;
    }
    ck_assert_uint_eq(listed, FUNCTIONS);
}
END_TEST

TCase *sharing_tests(void)
{
    TCase *tests = tcase_create("sharing");
    tcase_add_test(tests, no_block_has_two_owners);
    tcase_add_test(tests, each_key_has_one_winner);
    tcase_add_test(tests, threads_that_learn_the_same_functions_leave_a_sound_dump);
    return tests;
}
