#include "preload/stack/follow.h"

#include "preload/arch/x86_64_code.h"
#include "preload/patch/retire.h"
#include "preload/sites/code.h"
#include "preload/stack/frames.h"
#include "preload/stack/parked.h"

enum {
    LEAST_STACK_BYTES = 2 << 10,
    GREATEST_FRAME_BYTES = 8 << 20,
    /* A callee that starts this close to its caller has nothing but arguments between them. */
    DIRECT_CALL_BYTES = 16,
    /* A function's own enter hook is this close to its start. */
    PROLOGUE_BYTES = 256,
    MOST_FRAMES_TRIED = 64,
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

static bool is_called_by_top(const struct recorder *recorder, const struct call *call)
{
    return has_calls(recorder) && recorder->top->call.sp > call->sp &&
           span_has(code_function_at(recorder->top->call.site), call->call_site);
}

/* The `sp` of the call that made this machine frame: just above its return address. A stale copy of that
 * address among its variables gives too low an answer, so after a jump the open calls are asked whether they
 * made it. */
static uintptr_t frame_end(const struct recorder *recorder, const struct call *call)
{
    uintptr_t limit = span_has(recorder->native, call->sp) ? recorder->native.high : UINTPTR_MAX;
    uintptr_t end = greatest(find_word(call->call_site, call->sp, limit), call->sp) + ARCH_WORD_BYTES;
    const struct frame *frame = recorder->top;
    if (frame->call.sp <= end || frame->call.call_site == call->call_site || call_is_whole_frame(call) ||
        !span_has(recorder->running, call->sp))
        return end;
    for (int tried = 0; frame > recorder_floor(recorder) && tried < MOST_FRAMES_TRIED; frame--, tried++)
        if (span_has(recorder->running, frame->call.sp) && frame->call.sp > end &&
            find_word(call->call_site, frame->call.sp - ARCH_WORD_BYTES, frame->call.sp))
            return !tried || !is_called_by_top(recorder, call) ? frame->call.sp : end;
    return end;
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

static void leave_stack(struct recorder *recorder, uintptr_t from_sp)
{
    /* The interrupted hook keeps its gate, and its frames, until the handler is resumed and returns. */
    if (recorder->outer)
        store_doubt(DUMP_DOUBT_PREEMPTED, 1);
    parked_leave(recorder, from_sp);
}

/* Leaves the running stack for `parked`, or if that is NULL, for whatever stack `sp` is on. */
static void change_stack(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp, struct parked *parked)
{
    leave_stack(recorder, from_sp);
    if (parked)
        parked_resume(recorder, parked);
    else if (is_on_home(recorder, sp) && recorder->home)
        parked_resume(recorder, recorder->home);
    else if (is_on_home(recorder, sp))
        recorder->running = recorder->native;
}

/* If `call` is a signal handler's, the stack pointer that the signal interrupted; else 0. */
static uintptr_t interrupted_sp(const struct call *call)
{
    const struct module *module = modules_find(call->call_site);
    if (!module || !code_segment_at(module, call->call_site, PF_R | PF_X, 0).high ||
        !arch_is_signal_return((const uint8_t *)call->call_site))
        return 0;
    uintptr_t slot = call->sp - ARCH_WORD_BYTES;
    do
        slot = find_word(call->call_site, slot + ARCH_WORD_BYTES, UINTPTR_MAX);
    while (slot && !arch_is_signal_frame(slot + ARCH_WORD_BYTES));
    return slot ? arch_context_sp((const ucontext_t *)(slot + ARCH_WORD_BYTES)) : 0;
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
    /* The hook that a handler has interrupted may be just about to take up the stack that they are both on.
     */
    bool is_hook_in_handler = recorder->outer && !from_sp;
    if (is_hook_in_handler || is_just_below(recorder, sp) || span_has(follow_signal_stack, sp))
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

/* Whether `call` can be inlined into the machine frame whose first call is `host`. If it is a function's own
 * beginning instead, that frame is over, though it had the same caller. */
static bool can_be_inlined(const struct call *call, const struct call *host)
{
    struct span prologue = {call->function, call->site};
    return !call_is_whole_frame(call) &&
           (call->site - call->function > PROLOGUE_BYTES || span_has(prologue, host->site));
}

/* The innermost call that can still be open when `call` begins, its machine frame ending at `end`. */
static struct frame *find_caller(const struct recorder *recorder, const struct call *call, uintptr_t end)
{
    struct frame *floor = recorder_floor(recorder);
    struct frame *caller = recorder->top;
    struct frame *frame = caller;
    for (; frame > floor && !is_above(frame, end); frame--)
        if (frame->call.call_site != call->call_site || frame->call.site == call->site)
            caller = frame - 1;
    if (caller > frame && !can_be_inlined(call, &frame[1].call))
        caller = frame;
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
    store_doubt(DUMP_DOUBT_UNSEEN_END, count);
}

/* Ends the calls above `survivor`, which have not exited, although `call` shows that they are over. */
static void end_unseen(struct recorder *recorder, struct frame *survivor, const struct call *call)
{
    for (const struct frame *frame = recorder->top; frame > survivor; frame--)
        if (frame->call.call_site == call->call_site)
            retire_suspect(&frame->call);
    doubt_ends(frames_close_above(recorder, survivor));
}

static void find_stack_of_enter(struct recorder *recorder, const struct call *call, uintptr_t end)
{
    /* A large frame reaches far from its stack's other calls, so ask about its nearest point. */
    if (is_just_below(recorder, greatest(call->sp, least(end, recorder->top->call.sp))) ||
        span_has(follow_signal_stack, recorder->top->call.sp) || recorder->outer)
        return;
    bool is_at_home = !has_calls(recorder) && !recorder->home && span_has(recorder->running, call->sp);
    uintptr_t interrupted = is_at_home ? 0 : interrupted_sp(call);
    if (interrupted)
        find_stack(recorder, 0, interrupted, true);
    else
        find_stack(recorder, 0, end - ARCH_WORD_BYTES,
                   recorder->running.high || !is_called_by_top(recorder, call));
}

void follow_enter(struct recorder *recorder, const struct call *call)
{
    doubt_ends(leave_signal_stack(recorder, call->sp));
    uintptr_t end = frame_end(recorder, call);
    find_stack_of_enter(recorder, call, end);
    end_unseen(recorder, find_caller(recorder, call, end), call);
    retire_drop_frames(recorder);
    frames_open(recorder, call,
                span_has(follow_signal_stack, call->sp) || has_calls(recorder) ||
                    span_has(recorder->running, call->sp));
}

static struct frame *find_whole_frame(const struct recorder *recorder, uintptr_t sp)
{
    for (struct frame *frame = recorder->top; frame > recorder_floor(recorder) && !is_above(frame, sp + 1);
         frame--)
        if (frame->call.sp == sp)
            return frame;
    return NULL;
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
    if (!call_is_usual_exit(&recorder->top->call, call->function, call->sp))
        find_stack(recorder, 0, call->sp, false);
    retire_drop_frames(recorder);
    struct frame *frame =
        call_is_whole_frame(call) ? find_whole_frame(recorder, call->sp) : find_returning(recorder, call);
    if (frame) {
        end_unseen(recorder, frame, call);
        frames_close_above(recorder, frame - 1);
    } else if (!(recorder->stops && !has_calls(recorder)) && !retire_explains(recorder, call)) {
        retire_suspect(call);
        store_doubt(DUMP_DOUBT_UNSEEN_CALL, 1);
    }
}

void follow_unwind(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp)
{
    leave_signal_stack(recorder, sp);
    find_stack(recorder, from_sp, sp, true);
    struct frame *survivor = recorder->top;
    while (survivor > recorder_floor(recorder) && !is_above(survivor, sp))
        survivor--;
    frames_close_above(recorder, survivor);
    retire_drop_frames(recorder);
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
    leave_stack(recorder, from_sp);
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
