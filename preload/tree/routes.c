#include "preload/tree/routes.h"

#include "preload/base/critical.h"
#include "preload/base/memory.h"

/* A second probe costs a mispredicted branch, and empty entries cost no cache: keep the table sparse. It
 * starts to grow when a fifth is full, and has by a third. */
enum { FIRST_CAPACITY = 64, ENTRIES_PER_ROUTE = 5, CLEARED_PER_STEP = 16, COPIED_PER_STEP = 64 };

static struct route none;

static uint32_t capacity_of(const struct routes *routes)
{
    return (uint32_t)(routes->mask / sizeof(struct route)) + 1;
}

void routes_clear(struct routes *routes)
{
    if (routes->mask)
        memory_put(routes->entries, capacity_of(routes) * sizeof(struct route));
    memory_put(routes->next, 2 * capacity_of(routes) * sizeof(struct route));
    *routes = (struct routes){.entries = &none};
}

/* Returns the place that it has got. */
static size_t insert(struct routes *routes, const struct route *route)
{
    size_t at = (route->origin + 2 * route->function) / sizeof *route;
    size_t last = routes->mask / sizeof *route;
    while (routes->entries[at & last].function)
        at++;
    struct route *entry = &routes->entries[at & last];
    routes->count++;
    entry->origin = route->origin;
    entry->node = route->node;
    /* A signal handler may leave this by longjmp, so the entry becomes visible last. */
    IN_ORDER();
    entry->function = route->function;
    return at & last;
}

static struct routes next_of(const struct routes *routes)
{
    return (struct routes){.entries = routes->next,
                           .mask = (2 * capacity_of(routes) - 1) * sizeof(struct route)};
}

static void grow_a_step(struct routes *routes)
{
    uint32_t capacity = capacity_of(routes);
    if (!routes->next && !(routes->next = memory_get_raw(2 * capacity * sizeof(struct route))))
        return;
    struct routes next = next_of(routes);
    if (routes->cleared < 2 * capacity) {
        pause_has_faults = true;
        __builtin_memset(next.entries + routes->cleared, 0, CLEARED_PER_STEP * sizeof(struct route));
        IN_ORDER();
        routes->cleared += CLEARED_PER_STEP;
        return;
    }
    for (uint32_t at = routes->copied; at < least(capacity, routes->copied + COPIED_PER_STEP); at++)
        if (routes->entries[at].function)
            insert(&next, &routes->entries[at]);
    IN_ORDER();
    if ((routes->copied += COPIED_PER_STEP) >= capacity) {
        memory_put(routes->entries, capacity * sizeof(struct route));
        next.count = routes->count;
        *routes = next;
    }
}

void routes_add(struct routes *routes, const struct route *route, uint32_t most)
{
    if (routes_find(routes, route->origin, route->function))
        return;
    pause_begin();
    if (routes->count >= most)
        routes_clear(routes);
    struct route *first = routes->mask ? NULL : memory_get(FIRST_CAPACITY * sizeof *first);
    if (first)
        *routes = (struct routes){.entries = first, .mask = (FIRST_CAPACITY - 1) * sizeof *first};
    if (routes->mask && routes->count * ENTRIES_PER_ROUTE >= capacity_of(routes))
        grow_a_step(routes);
    if (2 * (routes->count + 1) <= capacity_of(routes) && insert(routes, route) < routes->copied) {
        struct routes next = next_of(routes);
        insert(&next, route);
    }
}
