/* Hears of jumps, exceptions, exits and loaded libraries by standing in front of the functions that do them.
 * Each then does exactly what it would have done. */
#ifndef CYGPROF_INTERPOSE_H
#define CYGPROF_INTERPOSE_H

#include "preload/base/sys.h"

/* Finds the real functions. */
void interpose_start(void);

/* For the trampolines in arch/. The `before` ones return the real function, and interpose_after_vfork the
 * address that was given to interpose_before_vfork. */
uintptr_t interpose_before(unsigned number, const struct arch_call *call);
uintptr_t interpose_before_vfork(uintptr_t return_address);
uintptr_t interpose_after_vfork(int pid, uintptr_t sp);

#endif
