/* Hash tables whose keys are two words, each a pointer or an integer, such as a caller and a function. One
 * word of every key should be an address in this process, so that a dump cannot choose keys that collide. */
#ifndef CYGPROF_BASE_PAIRS_H
#define CYGPROF_BASE_PAIRS_H

#include <glib.h>
#include <stdint.h>

struct pair {
    uintptr_t first, second;
};

#define PAIR(first, second) ((struct pair){(uintptr_t)(first), (uintptr_t)(second)})
#define PAIRS_GET(pairs, first, second) pairs_get(pairs, PAIR(first, second))
#define PAIRS_PUT(pairs, first, second, value) pairs_put(pairs, PAIR(first, second), value)
/* The value for a key, which is a new zeroed `type` at first. The table must free its values. */
#define PAIRS_VALUE(type, pairs, first, second)                                                              \
    ((type *)pairs_value(pairs, PAIR(first, second), sizeof(type)))

/* `free_value` may be NULL. */
GHashTable *pairs_new(GDestroyNotify free_value);
void *pairs_get(GHashTable *pairs, struct pair key);
void pairs_put(GHashTable *pairs, struct pair key, void *value);
void *pairs_value(GHashTable *pairs, struct pair key, size_t bytes);
/* Of a struct pair. */
guint pair_hash(const void *key);

/* The index of `key`'s row in `rows`, which gets a zeroed one if it has none. Arrays may share the table. */
GHashTable *pairs_new_for_rows(void);
unsigned pairs_row(GHashTable *pairs, GArray *rows, uintptr_t key);

/* The record for a key. At first that is a copy of `*blank`, which goes at the end of `list` and is its own.
 */
#define PAIRS_RECORD(pairs, first, second, list, blank)                                                      \
    pairs_record(pairs, PAIR(first, second), list, blank, sizeof *(blank))
void *pairs_record(GHashTable *pairs, struct pair key, GPtrArray *list, const void *blank, size_t bytes);

#endif
