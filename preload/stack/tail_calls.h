/* gcc calls its exit hook before a tail call, when the function's work is not over. The call is then kept
 * open, and ends when its callee does, as if the compiler had made an ordinary call.
 *
 * A callee with hooks says when that is. One without would not, so the module's relay (link/hooks.s) calls it
 * instead of the jump, with a copy of what may be its arguments, and reports its return. Further tail calls
 * beneath a relay stay jumps, so no loop of them takes more stack.
 *
 * Where that copy may not fit, as on a fiber, one of the library's relays in place does the same with no
 * frame. It is the second choice, because the return address is then not on the stack, where perf looks for
 * it. Where no relay is safe, the call has no duration. */
#ifndef CYGPROF_STACK_TAIL_CALLS_H
#define CYGPROF_STACK_TAIL_CALLS_H

#include "preload/recorder/recorder.h"

/* What the exit hook is to do. If `entry` is 0, it returns as usual. */
struct relay {
    uintptr_t entry;
    int64_t argument_bytes; /* negative for a relay in place */
};

/* For the top call, whose exit `hook` is followed by a jump to `target`. */
struct relay tail_calls_follow(struct recorder *recorder, const struct call *hook, uintptr_t target);

/* The same for the usual path. Returns false, having done nothing, if it takes more than a look-up. */
bool tail_calls_follow_quickly(struct recorder *recorder, const struct call *hook, uintptr_t target,
                               struct relay *relay);

/* Whether the call returns to a relay in place. */
bool tail_calls_is_in_place(const struct call *call);

/* Whether this exit hook is a relay's. */
bool tail_calls_is_relay_end(const struct call *hook);

/* Whether this enter hook is that of the top call's tail callee. If another thread has just switched that
 * one's hooks off, this is a later call from the same place, and the top call is given up. */
bool tail_calls_is_callee(struct recorder *recorder, const struct call *call);

/* The top call's tail callee is about to open. A loop of tail calls never ends its calls, so before the
 * shadow stack grows for one, the turns since the top function first ran are taken off. They keep their
 * counts, but have no duration. */
void tail_calls_fold(struct recorder *recorder);

#endif
