#include "preload/api/adoption.h"

#include "preload/events.h"
#include "preload/sites/functions.h"

/* Past this many paths, one is cut down to its last function. */
enum { MOST_PATHS = 1 << 16 };

static struct table paths; /* the path above and the function -> struct function */

/* Recursion goes back to the function's first call, or tasks that hand out tasks would have paths without
 * end. */
static struct function *path_below(struct function *above, struct function *function)
{
    if (function->kind == DUMP_KIND_ADOPTION)
        return function;
    for (struct function *step = above; step; step = step->above)
        if (step->giver == function)
            return step;
    lock_take();
    uint64_t key = (uint64_t)(above ? above->number : 0) << 32 | function->number;
    struct function *path = table_get(&paths, key);
    if (!path && paths.count >= MOST_PATHS) {
        above = NULL;
        key = function->number;
        path = table_get(&paths, key);
    }
    if (!path && (path = functions_add_adoption(above, function)))
        table_set(&paths, key, path);
    return path;
}

static struct function *path_of(struct place *place)
{
    while (!place->adoption) {
        struct place *next = place;
        while (next->parent && !next->parent->adoption)
            next = next->parent;
        struct function *function = next->edge->callee->function;
        next->adoption = function ? path_below(next->parent ? next->parent->adoption : NULL, function) : NULL;
        if (!next->adoption)
            return NULL;
    }
    return place->adoption;
}

void *adoption_current(void)
{
    struct event event;
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
    if (!events_begin(&event, sp, sp))
        return NULL;
    struct place *place = tree_place(&event.recorder->tree, event.recorder->top->node);
    struct function *path = place ? path_of(place) : NULL;
    events_end(event);
    return path;
}
