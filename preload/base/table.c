#include "preload/base/table.h"

#include "preload/base/lock.h"
#include "preload/base/memory.h"

enum { FIRST_CAPACITY = 16 };

static bool grow(struct table *table)
{
    struct table grown = {.capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY,
                          .count = table->count};
    grown.entries = memory_get(grown.capacity * sizeof *grown.entries);
    if (!grown.entries)
        return false;
    for (uint32_t i = 0; i < table->capacity; i++)
        if (table->entries[i].key)
            *table_probe(&grown, table->entries[i].key) = table->entries[i];
    table_clear(table);
    *table = grown;
    return true;
}

bool table_set(struct table *table, uint64_t key, void *value)
{
    pause_begin();
    if (2 * table->count >= table->capacity && !grow(table))
        return false;
    struct table_entry *entry = table_probe(table, key);
    table->count += !entry->key;
    entry->value = value;
    IN_ORDER();
    entry->key = key;
    return true;
}

void table_remove(struct table *table, uint64_t key)
{
    lock_take();
    struct table_entry *gone = table->count ? table_probe(table, key) : NULL;
    if (!gone || !gone->key)
        return;
    *gone = (struct table_entry){0};
    table->count--;
    /* The entries after it may have probed past it: put each where it now belongs. */
    for (size_t at = (size_t)(gone - table->entries) + 1;; at++) {
        struct table_entry *entry = &table->entries[at & (table->capacity - 1)];
        struct table_entry moved = *entry;
        if (!moved.key)
            return;
        *entry = (struct table_entry){0};
        *table_probe(table, moved.key) = moved;
    }
}

void table_clear(struct table *table)
{
    memory_put(table->entries, table->capacity * sizeof *table->entries);
    *table = (struct table){0};
}
