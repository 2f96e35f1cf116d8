/* Tells a process from the one that it was forked from, however that was done, at the cost of one load. */
#ifndef CYGPROF_BASE_IDENTITY_H
#define CYGPROF_BASE_IDENTITY_H

#include "preload/base/sys.h"

/* A page that the kernel zeroes in every child. */
struct unforked {
    _Alignas(ARCH_PAGE_BYTES) uint64_t identity;
    uint32_t generation;
};

extern INTERNAL struct unforked unforked;

/* 0 until this very process has tried to open its dump. Then it differs from its ancestors', has the top bit
 * set, and leaves the low 32 bits clear. */
static inline uint64_t identity_get(void)
{
    return __atomic_load_n(&unforked.identity, __ATOMIC_RELAXED);
}

/* Has the kernel zero that page in children. */
void identity_start(void);

/* For a child that libc has forked, where kernels before 4.14 have not. */
void identity_forget(void);

/* False while a test of the memory has overwritten the page, which has to be anonymous: see link/sections.ld.
 */
bool identity_is_sound(void);

/* A number from 1 that differs from those of this process's ancestors. */
uint32_t identity_generation(void);

/* Gives the process its identity. */
void identity_set(void);

#endif
