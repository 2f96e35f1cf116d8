/* Keeps the shadow stack in step with the machine's. Hooks do not come in tidy pairs: longjmp and exceptions
 * skip exits, and coroutines switch stacks. Each hook or jump is first placed on its stack, by its address;
 * then the calls that the machine has left there are ended.
 *
 * Jumps that the library hears of are followed exactly, when they happen. The others show at the next hook.
 */
#ifndef CYGPROF_STACK_FOLLOW_H
#define CYGPROF_STACK_FOLLOW_H

#include "preload/recorder/recorder.h"

void follow_enter(struct recorder *recorder, const struct call *call);
/* Ends the calls that were left inside the one that this exit hook is for. Returns whether that call is open:
 * it is then on top. */
bool follow_exit(struct recorder *recorder, const struct call *call);

/* Control is about to pass from `from_sp` to the machine frame at `sp`, leaving those below it. */
void follow_unwind(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp);
/* The same, back to where that frame called setjmp, getcontext or vfork. */
void follow_jump(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp);

#endif
