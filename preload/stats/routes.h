/* The cache that the enter hook lives on: (caller's node, function, distance between their stack pointers) to
 * the callee's node.
 *
 * The distance makes one comparison stand for every check of the shadow stack. A call that comes after a
 * longjmp, an exception or a switch of stacks has a distance that no true call from there has had, so it misses,
 * and only a call that has been checked is ever added. */
#ifndef CYGPROF_STATS_ROUTES_H
#define CYGPROF_STATS_ROUTES_H

#include "format/dump.h"
#include "preload/base/sys.h"

struct route {
    uintptr_t function; /* 0 in an empty entry */
    uintptr_t distance;
    dump_ref from;
    dump_ref to;
    struct dump_node *node;
};

struct routes {
    struct route *entries;
    uint32_t mask; /* of an entry's offset in bytes */
    uint32_t count;
};

/* The entry for this call, or the empty one where it belongs. */
static inline struct route *routes_probe(const struct routes *routes, dump_ref from, uintptr_t function,
                                         uintptr_t distance)
{
    uint64_t at = (function + distance + ((uint64_t)from << 17)) * UINT64_C(0x9e3779b97f4a7c15) >> 36;
    for (;; at += sizeof(struct route)) {
        struct route *route = (struct route *)((char *)routes->entries + (at & routes->mask));
        if (LIKELY(route->function == function && route->from == from && route->distance == distance))
            return route;
        if (!route->function)
            return route;
    }
}

/* Empties the cache, or sets up one that is all zeros. */
void routes_clear(struct routes *routes);
/* The cache starts afresh rather than grow past `most` entries, as alloca gives distances without end. */
void routes_add(struct routes *routes, struct route route, uint32_t most);

#endif
