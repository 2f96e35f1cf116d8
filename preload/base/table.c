#include "preload/base/table.h"

#include "preload/base/critical.h"
#include "preload/base/memory.h"

/* Growth starts when the table is half full. At this pace it is over when the table is two thirds full.
 */
enum { FIRST_CAPACITY = 16, CLEARED_PER_STEP = 16, COPIED_PER_STEP = 32 };

static struct table next_of(const struct table *table)
{
    return (struct table){.entries = table->next,
                          .capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY,
                          .count = table->count};
}

static void grow_a_step(struct table *table)
{
    struct table next = next_of(table);
    if (!next.entries && !(next.entries = table->next = memory_get_raw(next.capacity * sizeof *next.entries)))
        return;
    if (table->cleared < next.capacity) {
        uint32_t count = (uint32_t)least(next.capacity - table->cleared, CLEARED_PER_STEP);
        pause_has_faults = true;
        __builtin_memset(next.entries + table->cleared, 0, count * sizeof *next.entries);
        IN_ORDER();
        if ((table->cleared += count) < next.capacity)
            return;
    }
    for (uint64_t end = least(table->capacity, table->copied + COPIED_PER_STEP); table->copied < end;
         table->copied++) {
        struct table_entry entry = table->entries[table->copied];
        if (entry.key)
            *table_probe(&next, entry.key) = entry;
        IN_ORDER();
    }
    if (table->copied == table->capacity) {
        critical_begin();
        memory_put(table->entries, table->capacity * sizeof *table->entries);
        *table = next;
    }
}

bool table_set(struct table *table, uint64_t key, void *value)
{
    ASSERT(key);
    pause_begin();
    if (2 * table->count >= table->capacity)
        grow_a_step(table);
    if (4 * table->count >= 3 * table->capacity)
        return false;
    struct table_entry *entry = table_probe(table, key);
    if (entry - table->entries < table->copied) {
        struct table next = next_of(table);
        *table_probe(&next, key) = (struct table_entry){key, value};
    }
    table->count += !entry->key;
    entry->value = value;
    IN_ORDER();
    entry->key = key;
    return true;
}

void table_clear(struct table *table)
{
    memory_put(table->entries, table->capacity * sizeof *table->entries);
    memory_put(table->next, 2 * table->capacity * sizeof *table->entries);
    *table = (struct table){0};
}
