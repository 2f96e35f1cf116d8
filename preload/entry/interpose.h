/* Hears of jumps, exceptions, exits and limits by standing in front of the functions that make them. Each
 * then does exactly what it would have done. */
#ifndef CYGPROF_ENTRY_INTERPOSE_H
#define CYGPROF_ENTRY_INTERPOSE_H

#include <link.h>

#include "preload/base/sys.h"

/* A call of one of the functions in interposed.h, which is about to be made. */
struct interposed_call {
    struct arch_call *call;          /* a handler may change its arguments, */
    uintptr_t real;                  /* or the function that it goes on to */
    const struct link_map *provider; /* the module of the real function */
};

/* Sets the library up if need be, and finds the real functions. */
void interpose_start(void);

/* The real function of an interposer that is written in C. `cache` is a static word for that name. */
uintptr_t interpose_real(uintptr_t *cache, const char *name);
#define INTERPOSE_REAL(name)                                                                                 \
    ({                                                                                                       \
        static uintptr_t cache_;                                                                             \
        (__typeof__(name) *)interpose_real(&cache_, #name);                                                  \
    })

/* For the trampolines in x86_64.S. The `before` ones return the function to go on to, and
 * interpose_after_vfork the address that was given to interpose_before_vfork. */
uintptr_t interpose_before(unsigned number, struct arch_call *call);
uintptr_t interpose_before_vfork(uintptr_t return_address);
uintptr_t interpose_after_vfork(int pid, uintptr_t sp);

#endif
