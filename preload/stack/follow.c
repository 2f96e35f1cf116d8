#include "preload/stack/follow.h"

#include <dlfcn.h>

#include "preload/stack/frames.h"
#include "preload/stack/parked.h"

enum {
    LEAST_STACK_BYTES = 2 << 10,
    GREATEST_FRAME_BYTES = 8 << 20,
    /* A callee that starts this close to its caller has nothing but arguments between them. */
    DIRECT_CALL_BYTES = 16,
};

_Thread_local struct span follow_signal_stack;

static bool has_calls(const struct recorder *recorder)
{
    return recorder->top > recorder_floor(recorder);
}

/* The lowest word that holds `value` from `low` up to `high`, or 0. It looks at the program's stack. */
static uintptr_t find_word(uintptr_t value, uintptr_t low, uintptr_t high)
{
    for (high = least(high, low + GREATEST_FRAME_BYTES); low < high; low += ARCH_WORD_BYTES)
        if (*(const uintptr_t *)low == value)
            return low;
    return 0;
}

/* The `sp` of the call that made this machine frame: just above its return address. A stale copy of that
 * address gives a lower answer, which only ends fewer calls. */
static uintptr_t frame_end(const struct recorder *recorder, const struct call *call)
{
    uintptr_t limit = span_has(recorder->native, call->sp) ? recorder->native.high : UINTPTR_MAX;
    return greatest(find_word(call->call_site, call->sp, limit), call->sp) + ARCH_WORD_BYTES;
}

/* Whether the machine frame of `frame` reaches above `sp`, going by where its return address still is.
 * `outermost` is the first frame of its stack, and `limit` an address above them all. */
static bool reaches_above(const struct frame *outermost, const struct frame *frame, uintptr_t sp,
                          uintptr_t limit)
{
    for (const struct frame *outer = frame; outer-- > outermost;) {
        if (outer->call.call_site != frame->call.call_site || outer->call.site == frame->call.site) {
            limit = least(limit, outer->call.sp);
            break;
        }
    }
    return find_word(frame->call.call_site, sp, limit);
}

/* Whether `sp` lies among the local variables of one of these open calls: a coroutine's stack can be an
 * array. */
static bool is_inside_a_call(const struct frame *outermost, uint32_t count, uintptr_t sp, uintptr_t limit)
{
    const struct frame *end = outermost + count;
    const struct frame *frame = end;
    while (frame > outermost && frame[-1].call.sp < sp)
        frame--;
    return frame < end && sp - frame->call.sp >= LEAST_STACK_BYTES &&
           reaches_above(outermost, frame, sp, limit);
}

static bool is_on_home(const struct recorder *recorder, uintptr_t sp)
{
    uint32_t count = 0;
    const struct frame *frames = recorder->home ? parked_frames(recorder->home, &count) : NULL;
    return span_has(recorder->native, sp) &&
           !(frames && is_inside_a_call(frames, count, sp, recorder->native.high));
}

/* Whether `sp` is where the running stack's top call could have led. */
static bool is_just_below(const struct recorder *recorder, uintptr_t sp)
{
    uintptr_t top_sp = recorder->top->call.sp;
    if (!has_calls(recorder) || sp > top_sp)
        return false;
    return recorder->running.high ? span_has(recorder->running, sp) : top_sp - sp < PARKED_REACH_BYTES;
}

static bool is_on_running(const struct recorder *recorder, uintptr_t sp)
{
    const struct frame *outermost = recorder_floor(recorder) + 1;
    uint32_t count = (uint32_t)(recorder->top + 1 - outermost);
    if (recorder->running.high)
        return span_has(recorder->running, sp) &&
               !is_inside_a_call(outermost, count, sp, recorder->running.high);
    return count && sp > recorder->top->call.sp && sp < outermost->call.sp + PARKED_REACH_BYTES;
}

/* Leaves the running stack for `parked`, or if that is NULL, for whatever stack `sp` is on. */
static void change_stack(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp, struct parked *parked)
{
    parked_leave(recorder, from_sp);
    if (parked)
        parked_resume(recorder, parked);
    else if (is_on_home(recorder, sp) && recorder->home)
        parked_resume(recorder, recorder->home);
    else if (is_on_home(recorder, sp))
        recorder->running = recorder->native;
}

static bool is_signal_return(uintptr_t address)
{
    struct dl_find_object module;
    return !_dl_find_object((void *)address, &module) &&
           arch_is_signal_return((const unsigned char *)address);
}

/* Ends the calls on the alternate signal stack, if `sp` is elsewhere. Returns how many they were. */
static uint32_t leave_signal_stack(struct recorder *recorder, uintptr_t sp)
{
    struct frame *survivor = recorder->top;
    if (!span_has(follow_signal_stack, sp))
        while (survivor > recorder_floor(recorder) && span_has(follow_signal_stack, survivor->call.sp))
            survivor--;
    return frames_close_above(recorder, survivor);
}

/* Makes the stack that `sp` is on the running one. If no known stack has it, it starts a new one only if
 * `may_start`. */
static void find_stack(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp, bool may_start)
{
    if (is_just_below(recorder, sp) || span_has(follow_signal_stack, sp))
        return;
    struct parked *parked = parked_find(sp);
    if (parked ||
        (!is_on_running(recorder, sp) && (may_start || (recorder->home && is_on_home(recorder, sp)))))
        change_stack(recorder, from_sp, sp, parked);
}

/* Whether `frame` can be a caller of what runs at `sp`, or is on the stack that a handler there interrupted.
 */
static bool is_above(const struct frame *frame, uintptr_t sp)
{
    return frame->call.sp >= sp ||
           (span_has(follow_signal_stack, sp) && !span_has(follow_signal_stack, frame->call.sp));
}

/* The innermost call that can still be open when `call` begins, its machine frame ending at `end`. */
static struct frame *find_caller(const struct recorder *recorder, const struct call *call, uintptr_t end)
{
    struct frame *floor = recorder_floor(recorder);
    struct frame *caller = recorder->top;
    for (struct frame *frame = caller; frame > floor && !is_above(frame, end); frame--) {
        bool is_host = frame->call.call_site == call->call_site && frame->call.site != call->site;
        if (!is_host)
            caller = frame - 1;
    }
    /* Behind uninstrumented frames, a call that has been left shows only by its overwritten return address.
     */
    while (caller > floor && caller->call.sp > end + DIRECT_CALL_BYTES &&
           span_has(recorder->running, call->sp) && span_has(recorder->running, caller->call.sp) &&
           !span_has(follow_signal_stack, call->sp) &&
           !reaches_above(floor + 1, caller, caller->call.sp, recorder->running.high))
        caller--;
    return caller;
}

static void doubt_ends(uint32_t count)
{
    if (count)
        store_doubt(DUMP_DOUBT_UNSEEN_END, count);
}

void follow_enter(struct recorder *recorder, const struct call *call)
{
    uintptr_t end = frame_end(recorder, call);
    doubt_ends(leave_signal_stack(recorder, call->sp));
    /* A large frame reaches far from its stack's other calls, so ask about its nearest point. */
    uintptr_t nearest = greatest(call->sp, least(end, recorder->top->call.sp));
    if (!is_just_below(recorder, nearest) &&
        !(recorder->top->call.sp > end && is_signal_return(call->call_site)))
        find_stack(recorder, 0, end - ARCH_WORD_BYTES, true);
    doubt_ends(frames_close_above(recorder, find_caller(recorder, call, end)));
    frames_open(recorder, call,
                span_has(follow_signal_stack, call->sp) || has_calls(recorder) ||
                    span_has(recorder->running, call->sp));
}

/* The open call that `call` returns from, or NULL. */
static struct frame *find_returning(const struct recorder *recorder, const struct call *call)
{
    /* A hook that is reached by a jump runs just above the machine frame; any other, inside it. */
    bool is_jump = call->site == call->call_site;
    struct frame *found = NULL;
    for (struct frame *frame = recorder->top; frame > recorder_floor(recorder); frame--) {
        bool is_outer = is_above(frame, call->sp + !is_jump);
        if (found && is_outer)
            break;
        if ((frame->call.function & ~FRAME_BORROWED) == call->function &&
            (!found || frame->call.sp > found->call.sp))
            found = frame;
        /* gcc may end a function in a part that it has split off, but that is only one machine frame deeper.
         */
        if (is_outer && (found || frame[-1].call.call_site != frame->call.call_site))
            break;
    }
    return found;
}

void follow_exit(struct recorder *recorder, const struct call *call)
{
    doubt_ends(leave_signal_stack(recorder, call->sp));
    find_stack(recorder, 0, call->sp, false);
    struct frame *frame = find_returning(recorder, call);
    if (frame)
        doubt_ends(frames_close_above(recorder, frame - 1) - 1);
    else
        store_doubt(DUMP_DOUBT_UNSEEN_CALL, 1);
}

void follow_unwind(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp)
{
    leave_signal_stack(recorder, sp);
    find_stack(recorder, from_sp, sp, true);
    struct frame *survivor = recorder->top;
    while (survivor > recorder_floor(recorder) && !is_above(survivor, sp))
        survivor--;
    frames_close_above(recorder, survivor);
}

/* A function that returns twice is never inlined, so whatever is inlined into it began after the place
 * that the jump goes back to. */
static bool is_inlined(const struct frame *frame)
{
    return frame->call.call_site == frame[-1].call.call_site &&
           !find_word(frame->call.call_site, frame->call.sp, frame[-1].call.sp);
}

void follow_jump(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp)
{
    follow_unwind(recorder, from_sp, sp);
    struct frame *survivor = recorder->top;
    while (survivor > recorder_floor(recorder) && survivor->call.sp == sp && is_inlined(survivor))
        survivor--;
    frames_close_above(recorder, survivor);
}

void follow_new_stack(struct recorder *recorder, uintptr_t from_sp, struct span bounds)
{
    parked_leave(recorder, from_sp);
    recorder->running = bounds;
}

void follow_switch(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp)
{
    change_stack(recorder, from_sp, sp, parked_find(sp));
}

bool follow_has_left(const struct recorder *recorder, uintptr_t hook_sp, uintptr_t sp)
{
    if (span_has(follow_signal_stack, sp) != span_has(follow_signal_stack, hook_sp))
        return span_has(follow_signal_stack, hook_sp);
    if (sp < hook_sp)
        return false;
    if (span_has(recorder->running, hook_sp))
        return span_has(recorder->running, sp);
    return sp < greatest(hook_sp, has_calls(recorder) ? recorder_floor(recorder)[1].call.sp : 0) +
                    PARKED_REACH_BYTES;
}
