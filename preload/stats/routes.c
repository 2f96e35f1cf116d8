#include "preload/stats/routes.h"

#include "preload/base/memory.h"

/* A second probe costs a mispredicted branch, and empty entries cost no cache: keep the table sparse. */
enum { FIRST_CAPACITY = 64, ENTRIES_PER_ROUTE = 4 };

static struct route none;

static uint32_t capacity_of(const struct routes *routes)
{
    return (uint32_t)(routes->mask / sizeof(struct route)) + 1;
}

void routes_clear(struct routes *routes)
{
    if (routes->mask)
        memory_put(routes->entries, capacity_of(routes) * sizeof(struct route));
    *routes = (struct routes){.entries = &none};
}

static void insert(struct routes *routes, const struct route *route)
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
}

static bool grow(struct routes *routes)
{
    uint32_t capacity = routes->mask ? 2 * capacity_of(routes) : FIRST_CAPACITY;
    struct routes grown = {memory_get(capacity * sizeof(struct route)), (capacity - 1) * sizeof(struct route),
                           0};
    if (!grown.entries)
        return false;
    for (uint32_t i = 0; i < capacity_of(routes); i++)
        if (routes->entries[i].function)
            insert(&grown, &routes->entries[i]);
    routes_clear(routes);
    *routes = grown;
    return true;
}

void routes_add(struct routes *routes, const struct route *route, uint32_t most)
{
    if (routes_find(routes, route->origin, route->function))
        return;
    if (routes->count >= most)
        routes_clear(routes);
    if ((routes->count + 1) * ENTRIES_PER_ROUTE <= capacity_of(routes) || grow(routes))
        insert(routes, route);
}
