#include "preload/stack/switches.h"

#include "preload/stack/machine.h"
#include "preload/stack/parked.h"

enum { LEAST_STACK_BYTES = 2 << 10 };

/* Whether `sp` lies among the local variables of one of these open calls: a coroutine's stack can be an
 * array. */
static bool is_inside_a_call(const struct shadow_frame *outermost, uint32_t count, uintptr_t sp,
                             uintptr_t limit, bool is_hook)
{
    const struct shadow_frame *end = outermost + count;
    const struct shadow_frame *frame = end;
    while (frame > outermost && frame[-1].call.sp < sp)
        frame--;
    if (frame == end || sp - frame->call.sp < LEAST_STACK_BYTES)
        return false;
    if (!call_is_whole_frame(&frame->call))
        return machine_reaches_above(outermost, frame, sp, limit);
    /* Such a call's `sp` is above its variables, so they are its caller's. Had that left it, the next call
     * would have overwritten its return address. */
    return is_hook && frame > outermost && frame[-1].call.sp > sp + ARCH_WORD_BYTES &&
           *(const uintptr_t *)frame->call.sp == frame->call.call_site;
}

static bool is_on_home(const struct recorder *recorder, uintptr_t from_sp, uintptr_t sp)
{
    uint32_t count = 0;
    const struct shadow_frame *frames = recorder->home ? parked_frames(recorder->home, &count) : NULL;
    return span_has(recorder->native, sp) &&
           !(frames && is_inside_a_call(frames, count, sp, recorder->native.high, !from_sp));
}

/* Whether `sp` is where the running stack's top call could have led. */
static bool is_just_below(const struct recorder *recorder, uintptr_t sp)
{
    uintptr_t top_sp = recorder->top->call.sp;
    if (!recorder_has_calls(recorder) || sp > top_sp)
        return false;
    return recorder->running.high ? span_has(recorder->running, sp) : top_sp - sp < PARKED_REACH_BYTES;
}

static bool is_on_running(const struct recorder *recorder, uintptr_t from_sp, uintptr_t sp)
{
    const struct shadow_frame *outermost = recorder_floor(recorder) + 1;
    uint32_t count = (uint32_t)(recorder->top + 1 - outermost);
    if (recorder->running.high)
        return span_has(recorder->running, sp) &&
               !is_inside_a_call(outermost, count, sp, recorder->running.high, !from_sp);
    return count && sp > recorder->top->call.sp && sp < outermost->call.sp + PARKED_REACH_BYTES;
}

static void leave_stack(struct recorder *recorder, uintptr_t from_sp)
{
    /* The interrupted hook keeps its gate, and its frames, until the handler is resumed and returns. */
    if (recorder->outer)
        store_count_caveat(DUMP_CAVEAT_PREEMPTED, 1);
    parked_leave(recorder, from_sp);
}

/* Leaves the running stack for `parked`, or if that is NULL, for whatever stack `sp` is on. */
static void change_stack(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp, struct parked *parked)
{

    leave_stack(recorder, from_sp);
    if (parked)
        parked_resume(recorder, parked);
    else if (is_on_home(recorder, from_sp, sp) && recorder->home)
        parked_resume(recorder, recorder->home);
    else if (is_on_home(recorder, from_sp, sp))
        recorder->running = recorder->native;
}

void switches_find(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp, bool may_start)
{
    /* The hook that a handler has interrupted may be just about to take up the stack that they are both on.
     */
    bool is_hook_in_handler = recorder->outer && !from_sp;
    if (is_hook_in_handler || is_just_below(recorder, sp) || span_has(machine_signal_stack, sp))
        return;
    struct parked *parked = parked_claim(recorder, sp);
    if (parked || (!is_on_running(recorder, from_sp, sp) &&
                   (may_start || (recorder->home && is_on_home(recorder, from_sp, sp)))))
        change_stack(recorder, from_sp, sp, parked);
}

void switches_find_for_enter(struct recorder *recorder, const struct call *call, uintptr_t end)
{
    /* A large frame reaches far from its stack's other calls, so ask about its nearest point. */
    if (is_just_below(recorder, greatest(call->sp, least(end, recorder->top->call.sp))) ||
        span_has(machine_signal_stack, recorder->top->call.sp) || recorder->outer)
        return;
    bool is_at_home =
        !recorder_has_calls(recorder) && !recorder->home && span_has(recorder->running, call->sp);
    uintptr_t interrupted = is_at_home ? 0 : machine_interrupted_sp(call);
    if (interrupted)
        switches_find(recorder, 0, interrupted, true);
    else
        switches_find(recorder, 0, end - ARCH_WORD_BYTES,
                      recorder->running.high || !machine_is_called_by_top(recorder, call));
}

void switches_to_new(struct recorder *recorder, uintptr_t from_sp, struct span bounds)
{
    leave_stack(recorder, from_sp);
    parked_forget_within(bounds);
    recorder->running = bounds;
}

void switches_to(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp)
{
    change_stack(recorder, from_sp, sp, parked_claim(recorder, sp));
}

/* The `sp` of the outermost call that is surely on the top call's stack. After a handler has switched stacks,
 * those further out may be on another. */
static uintptr_t reach_of_top(const struct recorder *recorder)
{
    const struct shadow_frame *frame = recorder->top;
    while (frame > recorder_floor(recorder) + 1 && frame[-1].call.sp - frame->call.sp < PARKED_REACH_BYTES)
        frame--;
    return frame->call.sp;
}

bool switches_has_left(const struct recorder *recorder, uintptr_t hook_sp, uintptr_t sp)
{
    if (span_has(machine_signal_stack, sp) != span_has(machine_signal_stack, hook_sp))
        return span_has(machine_signal_stack, hook_sp);
    if (sp < hook_sp)
        return false;
    if (span_has(recorder->running, hook_sp))
        return span_has(recorder->running, sp);
    /* The hook may have been interrupted before it found out that it is on another stack than the open calls.
     */
    bool is_near_top =
        !recorder->running.high && recorder_has_calls(recorder) &&
        recorder->top->call.sp - hook_sp + PARKED_REACH_BYTES < (uintptr_t)2 * PARKED_REACH_BYTES;
    return sp < greatest(hook_sp, is_near_top ? reach_of_top(recorder) : 0) + PARKED_REACH_BYTES;
}
