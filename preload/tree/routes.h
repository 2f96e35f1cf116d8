/* The cache that the enter hook lives on: (caller's node, function, distance between their stack pointers) to
 * the callee's node.
 *
 * The distance makes one comparison stand for every check of the shadow stack. A call that comes after a
 * longjmp, an exception or a switch of stacks has a distance that no true call from there has had, so it
 * misses, and only a call that has been checked is ever added. */
#ifndef CYGPROF_TREE_ROUTES_H
#define CYGPROF_TREE_ROUTES_H

#include "format/dump.h"
#include "preload/base/sys.h"

struct route {
    _Alignas(32) uintptr_t function; /* 0 in an empty entry */
    uint64_t origin;
    union {
        struct dump_node *node;
        struct edge *edge;
    };
};

struct routes {
    struct route *entries;
    uint64_t mask; /* of an entry's offset in bytes */
    uint32_t count;
    /* It grows in slices, as a struct table does. */
    struct route *next;
    uint32_t cleared, copied;
};

/* The caller's node and the distance in one word. The factor spreads the nodes over the table, and sets them
 * so far apart that no distance within a stack leads from one to another. */
static inline uint64_t routes_origin(const void *from, uintptr_t caller_sp, uintptr_t sp)
{
    return (uintptr_t)from * 0x61c88647 + caller_sp - sp;
}

/* The entry that the search for this call starts at. */
static inline const struct route *routes_first(const struct routes *routes, uint64_t origin,
                                               uintptr_t function)
{
    return (const struct route *)((const char *)routes->entries + ((origin + 2 * function) & routes->mask));
}

/* The entry for this call, or NULL. */
static inline const struct route *routes_find(const struct routes *routes, uint64_t origin,
                                              uintptr_t function)
{
    for (uint64_t step = 0;; step += sizeof(struct route)) {
        const struct route *route = routes_first(routes, origin + step, function);
        if (route->function == function && route->origin == origin)
            return route;
        if (!route->function)
            return NULL;
    }
}

/* Empties the cache, or sets up one that is all zeros. */
void routes_clear(struct routes *routes);
/* The cache starts afresh rather than grow past `most` entries, as alloca gives distances without end. */
void routes_add(struct routes *routes, const struct route *route, uint32_t most);

#endif
