/* Finds machine functions by the unwind tables, which even stripped modules have. These take the lock. */
#ifndef CYGPROF_SITES_CODE_H
#define CYGPROF_SITES_CODE_H

#include "preload/sites/modules.h"

/* The machine function that `address` lies in; empty if that is unknown. */
struct span code_function_at(uintptr_t address);
/* The segment of `module` that `address` lies in, if its PF_ flags include `having` and none of `lacking`. */
struct span code_segment_at(const struct module *module, uintptr_t address, uint32_t having,
                            uint32_t lacking);

#endif
