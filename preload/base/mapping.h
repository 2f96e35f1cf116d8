/* The library's share of the address space, kept out of the way of the program's limits.
 *
 * Nothing is reserved ahead, as that would count against `ulimit -v`. A mapping that has to grow without
 * moving starts far below the others instead, where the kernel puts nothing until it runs out of room above.
 * And no mapping stays locked by mlockall, so none counts against `ulimit -l`. */
#ifndef CYGPROF_BASE_MAPPING_H
#define CYGPROF_BASE_MAPPING_H

#include "preload/base/sys.h"

/* These return NULL on failure. `fd` is -1 for zeros. */
void *mapping_create(size_t bytes, int protection, int flags, int fd, uint64_t offset);

/* Attaches the first `bytes` of a System V segment, which are all that it has. */
void *mapping_attach(int id, size_t bytes);

/* One writable page, with room behind it for mapping_grow. */
void *mapping_create_growable(int flags, int fd);

/* Private and writable, and growable if `bytes` is 0. While the process has one thread, it does not look
 * anonymous: see link/sections.ld. */
void *mapping_create_zeros(size_t bytes);

/* Makes it `wanted_bytes` long in place, or failing that, `needed_bytes`. Returns its new size, or 0. */
size_t mapping_grow(void *start, size_t bytes, size_t needed_bytes, size_t wanted_bytes);

void mapping_destroy(void *start, size_t bytes);

/* The program's mlockall(MCL_CURRENT) has failed for the size of the address space. If that is only for the
 * library's part, this locks all the rest with mlock2's `flags`, and returns true. Only within files_do, and
 * with room for the list of mappings in `chars`. */
bool mapping_lock_others(unsigned flags, char *chars, size_t capacity);

/* The program has just called mlockall. */
void mapping_unlock_all(void);

#endif
