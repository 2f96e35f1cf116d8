#include "preload/features/spans/adoption.h"

#include "preload/base/map.h"
#include "preload/core/gate.h"

/* Past this many paths, one is cut down to its last function. */
enum { MOST_PATHS = 1 << 16 };

static uint32_t path_count;
static struct map paths; /* the path above and the function -> struct function */

/* Recursion goes back to the function's first call, or tasks that hand out tasks would have paths without
 * end. */
static struct function *path_below(struct function *above, struct function *function)
{
    if (function->kind == DUMP_KIND_ADOPTION)
        return function;
    for (struct function *step = above; step; step = step->above)
        if (step->giver == function)
            return step;

    uint64_t key = (uint64_t)(above ? above->number : 0) << 32 | function->number;
    struct function *path = map_get(&paths, key);
    if (!path && path_count >= MOST_PATHS) {
        above = NULL;
        key = function->number;
        path = map_get(&paths, key);
    }
    if (path || !(path = functions_add_adoption(above, function)))
        return path;
    __atomic_add_fetch(&path_count, 1, __ATOMIC_RELAXED);
    return map_add(&paths, key, path);
}

struct function *adoption_of_span(struct function *span)
{
    return span->adoption ? span->adoption : (span->adoption = path_below(NULL, span));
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
    struct entry entry;
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
    if (!gate_begin(&entry, sp, sp))
        return NULL;
    struct place *place = tree_place(&entry.recorder->tree, entry.recorder->top->node);
    struct function *path = place ? path_of(place) : NULL;
    gate_end(entry);
    return path;
}
