#include "preload/base/map.h"

#include "preload/base/memory.h"
#include "preload/base/sys.h"

struct map_entry {
    uint64_t key;
    void *value;
    struct map below;
};

/* The link that leads to the entry with `key`, or the empty one where it belongs. No two keys have one hash,
 * so the search ends within 32 steps. */
static struct map_entry *const *find(const struct map *map, uint64_t key, struct map_entry **found)
{
    for (uint64_t hash = key * UINT64_C(0x9e3779b97f4a7c15);; hash <<= MAP_FANOUT_BITS) {
        struct map_entry *const *link = &map->children[hash >> (64 - MAP_FANOUT_BITS)];
        *found = __atomic_load_n(link, __ATOMIC_ACQUIRE);
        if (!*found || (*found)->key == key)
            return link;
        map = &(*found)->below;
    }
}

void *map_get(const struct map *map, uint64_t key)
{
    struct map_entry *found = NULL;
    find(map, key, &found);
    return found ? found->value : NULL;
}

void *map_add(struct map *map, uint64_t key, void *value)
{
    struct map_entry *entry = memory_get(sizeof *entry);
    if (!entry)
        return NULL;
    *entry = (struct map_entry){.key = key, .value = value};
    for (struct map_entry *found = NULL;;) {
        struct map_entry **link = (struct map_entry **)find(map, key, &found);
        if (found) {
            memory_put(entry, sizeof *entry);
            return found->value;
        }
        if (REPLACE(link, &found, entry))
            return value;
    }
}
