/* One thread's hash table from a nonzero 64-bit key to a pointer. All zeros is an empty table. It survives a
 * longjmp out of a signal handler. It grows in slices, so that no one insertion takes long: each clears a
 * little of the next, larger array, or copies a few entries there. */
#ifndef CYGPROF_BASE_TABLE_H
#define CYGPROF_BASE_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_entry {
    uint64_t key;
    void *value;
};

struct table {
    struct table_entry *entries;
    uint32_t capacity; /* 0 or a power of two */
    uint32_t count;
    struct table_entry *next; /* of twice the capacity, while it is being set up; else NULL */
    uint32_t cleared, copied; /* entries of `next`, and of `entries` */
};

static inline uint32_t table_hash(uint64_t key)
{
    return (uint32_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

/* The entry that has `key`, or the empty one where it belongs. The table must have entries. */
static inline struct table_entry *table_probe(const struct table *table, uint64_t key)
{
    for (uint32_t at = table_hash(key);; at++) {
        struct table_entry *entry = &table->entries[at & (table->capacity - 1)];
        if (entry->key == key || !entry->key)
            return entry;
    }
}

static inline void *table_get(const struct table *table, uint64_t key)
{
    const struct table_entry *entry = table->count ? table_probe(table, key) : NULL;
    return entry && entry->key ? entry->value : NULL;
}

/* Adds or replaces. Returns false if there is no memory. */
bool table_set(struct table *table, uint64_t key, void *value);

void table_clear(struct table *table);

#endif
