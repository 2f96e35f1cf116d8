/* Works out which stack a hook or a jump is on, and makes that the recorder's running one. A thread's own
 * stack and those of ucontext have known bounds. A fiber that switches in its own assembly shows only by how
 * far it is from the others. */
#ifndef CYGPROF_STACK_SWITCHES_H
#define CYGPROF_STACK_SWITCHES_H

#include "preload/recorder/recorder.h"

/* Makes the stack that `sp` is on the running one. If no known stack has it, it starts a new one only if
 * `may_start`. `from_sp` is where the running stack stops, or 0 if a hook has found the switch. */
void switches_find(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp, bool may_start);
/* The same for an enter hook, whose machine frame ends at `end`. */
void switches_find_for_enter(struct recorder *recorder, const struct call *call, uintptr_t end);

/* Control is about to pass to a new stack, which spans `bounds`. */
void switches_to_new(struct recorder *recorder, uintptr_t from_sp, struct span bounds);
/* Control is about to pass to another stack, which was left at `sp`. */
void switches_to(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp);

/* Whether code that runs at `sp` has left, for good, a hook of `recorder` that was interrupted at `hook_sp`.
 */
bool switches_has_left(const struct recorder *recorder, uintptr_t hook_sp, uintptr_t sp);

#endif
