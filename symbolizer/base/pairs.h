/* Hash tables whose keys are two words, such as a caller and a function. */
#ifndef CYGPROF_BASE_PAIRS_H
#define CYGPROF_BASE_PAIRS_H

#include <glib.h>
#include <stdint.h>

/* `free_value` may be NULL. */
GHashTable *pairs_new(GDestroyNotify free_value);
void *pairs_get(GHashTable *pairs, uintptr_t first, uintptr_t second);
void pairs_put(GHashTable *pairs, uintptr_t first, uintptr_t second, void *value);

/* The index of `key`'s row in `rows`, which gets a zeroed one if it has none. Arrays may share the table. */
GHashTable *pairs_new_for_rows(void);
unsigned pairs_row(GHashTable *pairs, GArray *rows, uintptr_t key);

#endif
