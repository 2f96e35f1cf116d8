/* Keeps the shadow stack in step with the machine's. Hooks do not come in tidy pairs: longjmp and exceptions
 * skip exits, and coroutines switch stacks. Each event is first placed on its stack, by its address; then the
 * calls that the machine has left there are ended.
 *
 * Jumps that the library hears of are followed exactly, when they happen. The others show at the next hook.
 */
#ifndef CYGPROF_STACK_FOLLOW_H
#define CYGPROF_STACK_FOLLOW_H

#include "preload/recorder.h"

/* This thread's alternate signal stack. Calls on it lie on top of whichever stack was interrupted. */
extern INTERNAL _Thread_local struct span follow_signal_stack;

void follow_enter(struct recorder *recorder, const struct call *call);
void follow_exit(struct recorder *recorder, const struct call *call);

/* Control is about to pass from `from_sp` to the machine frame at `sp`, leaving those below it. */
void follow_unwind(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp);
/* The same, back to where that frame called setjmp, getcontext or vfork. */
void follow_jump(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp);
/* Control is about to pass to a new stack, which spans `bounds`. */
void follow_new_stack(struct recorder *recorder, uintptr_t from_sp, struct span bounds);
/* Control is about to pass to another stack, which was left at `sp`. */
void follow_switch(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp);

/* Whether code that runs at `sp` has left, for good, a hook of `recorder` that was interrupted at `hook_sp`.
 */
bool follow_has_left(const struct recorder *recorder, uintptr_t hook_sp, uintptr_t sp);

#endif
