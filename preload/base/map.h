/* A map from a 64-bit key to a pointer that threads share with no lock. Entries are never removed, and it
 * never grows in one step: it is a tree in which each entry has a few children, chosen by the next bits of a
 * hash. All zeros is an empty map. */
#ifndef CYGPROF_BASE_MAP_H
#define CYGPROF_BASE_MAP_H

#include <stdint.h>

enum { MAP_FANOUT_BITS = 2 };

struct map {
    struct map_entry *children[1 << MAP_FANOUT_BITS];
};

void *map_get(const struct map *map, uint64_t key);

/* Adds `value` unless the key has one. Returns the one that it then has, or NULL if there is no memory. */
void *map_add(struct map *map, uint64_t key, void *value);

#endif
