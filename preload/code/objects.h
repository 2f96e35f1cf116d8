/* The program and its libraries as the loader has mapped them: which one an address lies in, and its
 * segments. Nothing is kept or locked here. Looking an address up begins a critical section.
 */
#ifndef CYGPROF_CODE_OBJECTS_H
#define CYGPROF_CODE_OBJECTS_H

#include "preload/code/plans.h"

struct object {
    const struct link_map *map; /* NULL if the address is in no object */
    struct image_segments segments;
    const struct plan *plan; /* if it has been patched */
};

struct object objects_find(uintptr_t address);

static inline bool objects_is_program(const struct object *object)
{
    return !object->map->l_name[0];
}

/* The segment that `address` lies in, if its PF_ flags include `having` and none of `lacking`. */
struct span objects_segment_at(const struct object *object, uintptr_t address, uint32_t having,
                               uint32_t lacking);

/* Whether `bytes` from `address` are code that can be read. */
bool objects_has_code(const struct object *object, uintptr_t address, size_t bytes);

/* Writes to a slot of its GOT, even one that the loader has sealed. */
void objects_set_slot(const struct object *object, uintptr_t *slot, uintptr_t value);

/* The slot that the PLT entry or the stub of link/hooks.s at `code` jumps through. NULL if it is neither. */
uintptr_t *objects_stub_slot(const struct object *object, uintptr_t code);

/* The slot that the call or jump at `code` goes through, be it directly, or by a PLT entry or a stub of
 * link/hooks.s. NULL if it goes through none. */
uintptr_t *objects_slot_behind(const struct object *object, uintptr_t code);

#endif
