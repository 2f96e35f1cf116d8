/* What the program's own stack shows: where machine frames end, and which are still there. */
#ifndef CYGPROF_STACK_MACHINE_H
#define CYGPROF_STACK_MACHINE_H

#include "preload/recorder/recorder.h"

/* This thread's alternate signal stack. Calls on it lie on top of whichever stack was interrupted. */
extern INTERNAL _Thread_local struct span machine_signal_stack;

/* The lowest word that holds `value` from `low` up to `high`, or 0. It looks at the program's stack. */
uintptr_t machine_find_word(uintptr_t value, uintptr_t low, uintptr_t high);

/* Whether the code of the top call's machine function made `call`.  */
bool machine_is_called_by_top(const struct recorder *recorder, const struct call *call);

/* The `sp` of the call that made this machine frame: just above its return address. A stale copy of that
 * address among its variables gives too low an answer, so after a jump the open calls are asked whether they
 * made it. */
uintptr_t machine_frame_end(const struct recorder *recorder, const struct call *call);

/* Whether the machine frame of `frame` reaches above `sp`, going by where its return address still is.
 * `outermost` is the first frame of its stack, and `limit` an address above them all. */
bool machine_reaches_above(const struct shadow_frame *outermost, const struct shadow_frame *frame,
                           uintptr_t sp, uintptr_t limit);

/* If `call` is a signal handler's, the stack pointer that the signal interrupted; else 0. */
uintptr_t machine_interrupted_sp(const struct call *call);

#endif
