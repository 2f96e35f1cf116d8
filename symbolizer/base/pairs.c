#include "symbolizer/base/pairs.h"

static uint64_t mix(uint64_t value)
{
    value *= UINT64_C(0x9e3779b97f4a7c15);
    return value ^ (value >> 32);
}

guint pair_hash(const void *key)
{
    const struct pair *pair = key;
    return (guint)mix(mix(mix(pair->first) + pair->second));
}

static gboolean pair_equal(const void *a, const void *b)
{
    const struct pair *one = a, *other = b;
    return one->first == other->first && one->second == other->second;
}

GHashTable *pairs_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(pair_hash, pair_equal, g_free, free_value);
}

void *pairs_get(GHashTable *pairs, struct pair key)
{
    return g_hash_table_lookup(pairs, &key);
}

void pairs_put(GHashTable *pairs, struct pair key, void *value)
{
    g_hash_table_insert(pairs, g_memdup2(&key, sizeof key), value);
}

void *pairs_value(GHashTable *pairs, struct pair key, size_t bytes)
{
    void *value = pairs_get(pairs, key);
    if (!value)
        pairs_put(pairs, key, value = g_malloc0(bytes));
    return value;
}

void *pairs_record(GHashTable *pairs, struct pair key, GPtrArray *list, const void *blank, size_t bytes)
{
    void *record = pairs_get(pairs, key);
    if (!record) {
        pairs_put(pairs, key, record = g_memdup2(blank, bytes));
        g_ptr_array_add(list, record);
    }
    return record;
}

/* An address in this process goes into this one too. */
static guint word_hash(const void *key)
{
    return (guint)mix(mix((uintptr_t)key) + (uintptr_t)word_hash);
}

unsigned pairs_row(GHashTable *pairs, GArray *rows, uintptr_t key)
{
    /* A table for each array holds its keys in place, which spares an allocation for each. */
    GHashTable *numbers = g_hash_table_lookup(pairs, rows);
    if (!numbers)
        g_hash_table_insert(pairs, rows, numbers = g_hash_table_new(word_hash, NULL));
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, GSIZE_TO_POINTER(key)));
    if (!number) {
        number = g_array_set_size(rows, rows->len + 1)->len;
        g_hash_table_insert(numbers, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(number));
    }
    return number - 1;
}

GHashTable *pairs_new_for_rows(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
}
