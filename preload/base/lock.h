/* The library's one lock, and the pauses that it takes out of the program's times.
 *
 * The lock guards all that threads share. It blocks signals while it is held, so it also guards work that a
 * handler's longjmp must not cut short. The hooks' usual path never takes it.
 *
 * Any code may take the lock or begin a pause, any number of times; whoever entered the library ends both on
 * the way out. */
#ifndef CYGPROF_BASE_LOCK_H
#define CYGPROF_BASE_LOCK_H

#include "preload/base/clock.h"

/* A page that the kernel zeroes in every child, however it was forked. */
struct unforked {
    _Alignas(ARCH_PAGE_BYTES) uint64_t identity; /* see process_identity */
    _Alignas(64) uint32_t lock;
};

extern INTERNAL struct unforked unforked;
/* When this thread's pause began, or 0. */
extern INTERNAL _Thread_local uint64_t pause_since_ticks;

/* Set once a hook has come that must keep the vector registers. */
extern INTERNAL bool lock_guards_vectors;

/* What follows is the library's own long work. */
static inline void pause_begin(void)
{
    if (!pause_since_ticks)
        pause_since_ticks = clock_ticks();
}

/* Also begins a pause. */
void lock_take(void);
/* The same, before a call into libc, which may use the vector registers. They are restored on release. */
void lock_take_for_libc(void);
bool lock_is_held(void);
/* Ends the pause, and releases the lock if this thread holds it. Pending signals are delivered in here. */
void lock_release(void);

#endif
