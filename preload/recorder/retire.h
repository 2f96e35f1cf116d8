/* Retired functions are no longer timed. Retiring only sets a flag and calls the threads; each hook of the
 * function then comes off the usual path once, and is patched out by the thread that meets it.
 *
 * A call that is open meanwhile stays on the shadow stack while it has open callees, and ends, untimed, when
 * it is next found on top. So no exit is ever needed to balance an enter. */
#ifndef CYGPROF_RECORDER_RETIRE_H
#define CYGPROF_RECORDER_RETIRE_H

#include "preload/recorder/recorder.h"

/* Rises whenever a function is retired or brought back. 0 if none ever was. */
extern INTERNAL uint32_t retire_generation;

/* These four need modules_lock. The last calls the threads, if the others have changed anything. Unless it
 * `is_eager`, the hooks stay on until one is reached. */
void retire_for_budget(struct function *function, bool is_eager);
void retire_bring_back(struct function *function);
void retire_page(struct module *module, uint64_t page, bool rests);
void retire_announce(void);

/* Whether the function is retired; it is now if it is on a page that rests. */
bool retire_if_resting(struct function *function);

/* Switches off the known hooks of retired functions, for so long at most. Returns whether there are more. */
bool retire_patch(uint64_t most_ticks, bool is_urgent);
/* Pages are being set to rest, so for a while only an urgent call patches dormant hooks. */
void retire_be_patient(void);

/* Begins to go through all functions, to follow CYGPROF_KEEP and CYGPROF_SKIP as they now are; and if
 * `is_new_budget`, to undo the old one's choices. Needs modules_lock. */
void retire_begin_review(bool is_new_budget);

/* Does a slice of that. Returns whether there is more. */
bool retire_review(void);

/* Whether the function that this hook is for is retired; it is now if CYGPROF_SKIP names it. */
bool retire_covers(struct recorder *recorder, const struct call *call);

/* The first step for a hook that is off the usual path. Returns true if its function is retired: then that is
 * all there is to do. */
bool retire_meet(struct recorder *recorder, const struct call *call, bool is_exit);
/* Whether the function is retired, or has been: then any one of its hooks may have been off. */
bool retire_has_gaps(struct recorder *recorder, const struct call *call);
/* Whether an exit may lack its enter because its function was retired then, or is a zone that was off. */
bool retire_explains(struct recorder *recorder, const struct call *call);
/* gcc gives a C++ thunk an exit hook, and no enter. Returns true if this is one, which is ignored from now
 * on. */
bool retire_thunk(struct recorder *recorder, const struct call *call);
/* This hook's partner did not come, perhaps because it shared its code with a retired function's. */
void retire_suspect(const struct call *call);
/* Ends the retired calls on top of the stack, and those that were to end with them. A function counts as
 * retired until the recorder has heard that it is back, as its exit may have passed unseen. */
void retire_drop_frames(struct recorder *recorder);

static inline uint64_t retire_key(const struct call *call)
{
    return (call->site + call->function * UINT64_C(0x9e3779b97f4a7c15)) | UINT64_C(1) << 63;
}

/* Whether this is a hook that is to be ignored, is still on, and has been met before. */
static inline bool retire_ignores(const struct recorder *recorder, const struct call *call)
{
    return table_get(&recorder->ignored, retire_key(call));
}

#endif
