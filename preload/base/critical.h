/* Pauses and critical sections. Both belong to one thread, and make no other thread wait.
 *
 * A pause is the library's own long work, which is taken out of the program's times. A critical section is a
 * pause with signals blocked, for work that a handler must not see half done, or cut short by a longjmp.
 *
 * Any code may begin either, any number of times. Whoever entered the library ends both on the way out, with
 * critical_end. */
#ifndef CYGPROF_BASE_CRITICAL_H
#define CYGPROF_BASE_CRITICAL_H

#include "preload/base/clock.h"

/* When this thread's pause began, or 0. */
extern INTERNAL _Thread_local uint64_t pause_since_ticks;

/* Set by work that touches fresh pages, so that their faults are not taken for the program's. */
extern INTERNAL _Thread_local bool pause_has_faults;

/* Set once a hook has come that must keep the vector registers. */
extern INTERNAL bool critical_guards_vectors;

static inline void pause_begin(void)
{
    if (!pause_since_ticks)
        pause_since_ticks = clock_ticks();
}

void critical_begin(void);

/* The same, before a call into libc, which may use the vector registers. They are restored at the end.
 * Returns false if there is no memory to save them in. */
bool critical_begin_for_libc(void);

/* If it is set, that calls it too. With libc patched, it keeps the library's own calls from being recorded.
 */
extern INTERNAL void (*critical_before_libc)(void);
bool critical_is_open(void);

/* For a signal handler: whether its signal has waited for a section to end. */
bool critical_is_ending(void);

/* False if a sandbox has forbidden the open section to. */
bool critical_blocks_signals(void);

/* For a thread that has told the sandbox of a filter, and is about to install it: lets the other threads
 * unblock their signals first, if it would forbid that. */
void critical_wait_for_all(void);

/* Leaves SIGBUS unblocked from now on, after the section too. Returns whether it was blocked. */
bool critical_admit_sigbus(void);

/* Pending signals are delivered in here. */
void critical_end(void);

#endif
