/* The plans that this process has applied: see format/plan.h. A plan's trampolines count as code of its
 * module. Any thread may walk the list. A plan stays mapped once its module has gone, and another may take
 * its place. */
#ifndef CYGPROF_CODE_PLANS_H
#define CYGPROF_CODE_PLANS_H

#include "format/plan.h"
#include "preload/base/sys.h"
#include "preload/code/image.h"

struct plan {
    struct plan *older;
    const struct link_map *map; /* of its module; NULL once that is unloaded */
    uintptr_t bias, dynamic;    /* its module's bias, and where that has its dynamic section */
    uint64_t name_hash;         /* of its module */
    struct span span;           /* empty if no function was patched */
    const char *note;           /* or NULL */
};

/* The newest. */
extern INTERNAL struct plan *plans_all;

/* Each is of a loaded module, or NULL. */
const struct plan *plans_at(uintptr_t address);
const struct plan *plans_of(const struct link_map *map);

static inline const struct plan_header *plan_header(const struct plan *plan)
{
    return (const struct plan_header *)(plan->span.low + PLAN_HEADER_OFFSET);
}

#define PLAN_LIST(plan, type, list) ((type *)((plan)->span.low + plan_header(plan)->list.offset))

static inline struct image_segments plan_segments(const struct plan *plan)
{
    return (struct image_segments){(const Elf64_Phdr *)(plan->span.low + sizeof(Elf64_Ehdr)), PLAN_SEGMENTS,
                                   plan->span.low};
}

static inline uintptr_t plan_hook(const struct plan *plan, uint32_t number)
{
    return plan->span.low + PLAN_LIST(plan, const uint32_t, hooks)[number];
}

/* False if its code was not as planned, or is another module's by now. */
bool plan_has_patched(const struct plan *plan, const struct plan_function *function);

/* Whether the function that starts at `address` is among its `sensitive`. */
bool plan_is_sensitive(const struct plan *plan, uintptr_t address);

/* The patched function that starts at `address`, or that has a trampoline there; or NULL. */
const struct plan_function *plan_function_at(const struct plan *plan, uintptr_t address);

#endif
