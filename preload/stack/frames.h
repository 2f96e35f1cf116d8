/* The shadow stack's steps, for all but the hooks' usual path. They do as they are told: follow.c decides. */
#ifndef CYGPROF_STACK_FRAMES_H
#define CYGPROF_STACK_FRAMES_H

#include "preload/recorder.h"

/* Gives a new recorder its floor. Returns false if there is no memory. */
bool frames_create(struct recorder *recorder);
void frames_release(struct recorder *recorder);

/* Opens and counts a call. If `is_usual`, the same call from the same place takes the usual path from now on.
 */
void frames_open(struct recorder *recorder, const struct call *call, bool is_usual);
/* Whether this very call has been checked and opened before. */
bool frames_is_usual(const struct recorder *recorder, const struct call *call);
/* The node for the call in the frame above the top, if it is past the tree's cap, and the same call from the
 * same function has been opened there before; else NULL. It changes nothing that needs events_end. */
struct dump_node *frames_unsplit_node(struct recorder *recorder);
/* Whether a macro of cygprof.h made the call. */
bool frames_is_zone(struct recorder *recorder, const struct call *call);
/* Makes every call come through frames_open again. */
void frames_forget_routes(struct recorder *recorder);
/* The second half of frames_open, for a frame that has been pushed. */
void frames_start(struct recorder *recorder);
/* Ends the calls above `survivor` now, and returns how many they were. */
uint32_t frames_close_above(struct recorder *recorder, struct frame *survivor);

/* Takes those calls off the stack with their time up to `end_ticks`, but with no duration. */
void frames_give_up_above(struct recorder *recorder, struct frame *survivor, uint64_t end_ticks);

/* Takes the top call off the thread, without ending it. Returns its frame, valid until the next push. */
const struct frame *frames_suspend(struct recorder *recorder, uint64_t now);
/* Puts a call that started at `start_ticks` back on, without counting it. */
void frames_resume(struct recorder *recorder, const struct call *call, uint64_t start_ticks, uint64_t now);
/* Brings the top call's self time up to date, and returns the time on the thread's clock. */
uint64_t frames_now(struct recorder *recorder);

/* In a nested recorder with no call of its own open: copies the stack that the signal interrupted. */
void frames_seed(struct recorder *recorder);
/* Finishes the work of a hook that a signal handler interrupted and will never return to. */
void frames_mend(struct recorder *recorder, uintptr_t hook_sp);

#endif
