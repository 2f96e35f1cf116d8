/* The shadow stack's steps, for all but the hooks' usual path. They do as they are told: stack/ decides. */
#ifndef CYGPROF_RECORDER_SHADOW_H
#define CYGPROF_RECORDER_SHADOW_H

#include "format/capture.h"
#include "preload/recorder/recorder.h"

/* Gives a new recorder its floor. Returns false if there is no memory. */
bool shadow_create(struct recorder *recorder);
void shadow_release(struct recorder *recorder);

/* Opens and counts a call. If `is_usual`, the same call from the same place takes the usual path from now on.
 */
void shadow_open(struct recorder *recorder, const struct call *call, bool is_usual);
/* Whether this very call has been checked and opened before. */
bool shadow_is_usual(const struct recorder *recorder, const struct call *call);
/* The node for the call in the frame above the top, if it is past the tree's cap, and the same call from the
 * same function has been opened there before; else NULL. It changes nothing that needs a pause. */
struct dump_node *shadow_unsplit_node(struct recorder *recorder);
/* Whether a macro of cygprof.h made the call. */
bool shadow_is_zone(struct recorder *recorder, const struct call *call);
/* Makes every call come through shadow_open again. */
void shadow_forget_routes(struct recorder *recorder);
/* The second half of shadow_open, for a frame that has been pushed. */
void shadow_start(struct recorder *recorder);
/* The frame below the top call and below all that have led to it by tail calls, which end when it does. */
static inline struct shadow_frame *shadow_below_chain(const struct recorder *recorder)
{
    struct shadow_frame *frame = recorder->top - 1;
    while (frame > recorder_floor(recorder) && call_has_jumped_to(&frame->call, &frame[1].call))
        frame--;
    return frame;
}

/* Ends the calls above `survivor` now, and returns how many they were. */
uint32_t shadow_close_above(struct recorder *recorder, struct shadow_frame *survivor);

/* Takes those calls off the stack with their time up to `end_ticks`, but with no duration. */
void shadow_give_up_above(struct recorder *recorder, struct shadow_frame *survivor, uint64_t end_ticks);

/* Takes the top call off the thread, without ending it. Returns its frame, valid until the next push. */
const struct shadow_frame *shadow_suspend(struct recorder *recorder, uint64_t now);
/* Puts a call that started at `start_ticks` back on, without counting it. */
void shadow_resume(struct recorder *recorder, const struct call *call, uint64_t start_ticks, uint64_t now);
/* Brings the top call's self time up to date, and returns the time on the thread's clock. */
uint64_t shadow_now(struct recorder *recorder);

/* For a recorder that has yet to take a stop: until when, on the thread's clock, its open calls are known to
 * have run. `now` is on the process's clock. */
uint64_t shadow_stop_ticks(const struct recorder *recorder, uint64_t now);

/* Ends the top call's gap here, as `wait` has returned. */
void shadow_end_gap(struct recorder *recorder, const struct wait *wait);

/* Tells the features of a call that has just ended, and whose duration is in its node. */
void shadow_announce_end(struct recorder *recorder, const struct shadow_frame *frame);

/* In a nested recorder with no call of its own open: copies the stack that the signal interrupted. */
void shadow_seed(struct recorder *recorder);
/* Finishes the work of a hook that a signal handler interrupted and will never return to. */
void shadow_mend(struct recorder *recorder, uintptr_t hook_sp);

#endif
