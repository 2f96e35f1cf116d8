/* Where the linker has put the library's code. */
#ifndef CYGPROF_CODE_OWN_CODE_H
#define CYGPROF_CODE_OWN_CODE_H

#include "preload/base/sys.h"

extern INTERNAL const char __ehdr_start[], __etext[];

/* In entry/x86_64.S. */
extern INTERNAL const char relay_for_plans[];

static inline struct span own_code(void)
{
    return (struct span){(uintptr_t)__ehdr_start, (uintptr_t)__etext};
}

#endif
