#include "tests/unit/preload/ledger.h"

#include <inttypes.h>

#include "tests/unit/preload/suites.h"

enum { CALLER_SHIFT = 16 };

GHashTable *ledger_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

struct figures *ledger_entry(GHashTable *ledger, unsigned caller, unsigned function)
{
    void *key = GUINT_TO_POINTER(caller << CALLER_SHIFT | function);
    struct figures *figures = g_hash_table_lookup(ledger, key);
    if (!figures) {
        figures = g_new0(struct figures, 1);
        figures->min_ticks = UINT64_MAX;
        g_hash_table_insert(ledger, key, figures);
    }
    return figures;
}

/* The weights are not linear in the slot, so errors in two slots do not cancel. */
void ledger_count(struct figures *figures, unsigned slot, uint64_t count)
{
    uint64_t weight = (slot + 1) * UINT64_C(0x9e3779b97f4a7c15);
    figures->finished += count;
    figures->slots_digest += count * ((weight ^ weight >> 29) * UINT64_C(0xbf58476d1ce4e5b9) | 1);
}

#define EXPECT_SAME(field)                                                                                   \
    EXPECT(found->field == expected->field, "%s: %u -> %u has " #field " %" PRIu64 ", not %" PRIu64, what,   \
           key >> CALLER_SHIFT, key % (1U << CALLER_SHIFT), (uint64_t)found->field,                          \
           (uint64_t)expected->field)

static void compare(const struct figures *found, const struct figures *expected, unsigned key,
                    const char *what)
{
    EXPECT_SAME(calls);
    EXPECT_SAME(finished);
    EXPECT_SAME(total_ticks);
    EXPECT_SAME(self_ticks);
    EXPECT_SAME(sum_ticks);
    EXPECT_SAME(squares);
    EXPECT_SAME(min_ticks);
    EXPECT_SAME(max_ticks);
    EXPECT_SAME(slots_digest);
}

void ledger_assert_equal(GHashTable *found, GHashTable *expected, const char *what)
{
    GHashTableIter entries;
    void *key;
    void *figures;
    for (g_hash_table_iter_init(&entries, expected); g_hash_table_iter_next(&entries, &key, &figures);) {
        unsigned pair = GPOINTER_TO_UINT(key);
        compare(ledger_entry(found, pair >> CALLER_SHIFT, pair % (1U << CALLER_SHIFT)), figures, pair, what);
    }
    ck_assert_msg(g_hash_table_size(found) == g_hash_table_size(expected), "%s: edges that nobody took",
                  what);
}
