/* The open calls of coroutines and fibers that are switched out. Any thread may resume them, so they are kept
 * for the whole process, by the address at which their stack stopped. Only threads whose stacks lie side by
 * side can meet here. */
#ifndef CYGPROF_STACK_PARKED_H
#define CYGPROF_STACK_PARKED_H

#include "preload/recorder/recorder.h"

/* On a stack whose bounds are unknown, an address this far beyond its open calls is on another stack. It is
 * more than uninstrumented code usually puts between two calls, and less than the smallest usual fiber. */
enum { PARKED_REACH_BYTES = 6 << 10 };

struct parked;

/* Takes the running stack's calls off the thread. `sp` is where the stack stops, or 0 if that is unknown.
 * The thread's own stack goes to recorder->home. */
void parked_leave(struct recorder *recorder, uintptr_t sp);
/* Takes the switched-out stack that `sp` is on out of every search, for the caller to resume; or returns
 * NULL. It never finds a thread's own, nor one whose memory the recorder's running stack has taken over. */
struct parked *parked_claim(const struct recorder *recorder, uintptr_t sp);

/* Forgets the stacks that were freed without finishing, where a new one now is. */
void parked_forget_within(struct span bounds);
/* Puts the calls back on the recorder, which must have none of its own open, and frees `stack`. */
void parked_resume(struct recorder *recorder, struct parked *stack);
/* The parked stack's frames, outermost first. */
const struct shadow_frame *parked_frames(const struct parked *stack, uint32_t *count);

#endif
