#include "preload/stack/follow.h"

#include "preload/recorder/retire.h"
#include "preload/recorder/shadow.h"
#include "preload/stack/machine.h"
#include "preload/stack/switches.h"
#include "preload/stack/tail_calls.h"

enum {
    /* A callee that starts this close to its caller has nothing but arguments between them. */
    DIRECT_CALL_BYTES = 16,
    /* A function's own enter hook is this close to its start. */
    PROLOGUE_BYTES = 256,
};

/* Ends the calls on the alternate signal stack, if `sp` is elsewhere. Returns how many they were. */
static uint32_t leave_signal_stack(struct recorder *recorder, uintptr_t sp)
{
    struct shadow_frame *survivor = recorder->top;
    if (!span_has(machine_signal_stack, sp))
        while (survivor > recorder_floor(recorder) && span_has(machine_signal_stack, survivor->call.sp))
            survivor--;
    return shadow_close_above(recorder, survivor);
}

/* Whether `frame` can be a caller of what runs at `sp`, or is on the stack that a handler there interrupted.
 */
static bool is_above(const struct shadow_frame *frame, uintptr_t sp)
{
    return frame->call.sp >= sp ||
           (span_has(machine_signal_stack, sp) && !span_has(machine_signal_stack, frame->call.sp));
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
static struct shadow_frame *find_caller(const struct recorder *recorder, const struct call *call,
                                        uintptr_t end)
{
    struct shadow_frame *floor = recorder_floor(recorder);
    struct shadow_frame *caller = recorder->top;
    struct shadow_frame *frame = caller;
    for (; frame > floor && !is_above(frame, end); frame--)
        if (frame->call.call_site != call->call_site || frame->call.site == call->site)
            caller = frame - 1;
    if (caller > frame && !can_be_inlined(call, &frame[1].call))
        caller = frame;
    /* Behind uninstrumented frames, a call that has been left shows only by its overwritten return address.
     */
    while (caller > floor && caller->call.sp > end + DIRECT_CALL_BYTES &&
           span_has(recorder->running, call->sp) && span_has(recorder->running, caller->call.sp) &&
           !span_has(machine_signal_stack, call->sp) &&
           !machine_reaches_above(floor + 1, caller, caller->call.sp, recorder->running.high))
        caller--;
    return caller;
}

/* Ends the calls above `survivor`, which have not exited, although `call` shows that they are over. */
static void end_unseen(struct recorder *recorder, struct shadow_frame *survivor, const struct call *call)
{
    while (recorder->top > survivor) {
        struct shadow_frame *frame = recorder->top;
        /* A call that has jumped beneath a relay ends with that. Otherwise its callee should have ended it.
         */
        if (frame->call.function & CALL_JUMPED && tail_calls_is_relay_end(call)) {
            shadow_close_above(recorder, frame - 1);
            continue;
        }
        bool lost_callee = frame->call.function & CALL_JUMPED && !tail_calls_is_in_place(&frame->call);
        if (lost_callee || retire_has_gaps(recorder, &frame->call)) {
            store_count_caveat(DUMP_CAVEAT_TAIL_UNSEEN, lost_callee);
            shadow_give_up_above(recorder, frame - 1, recorder->thread->last_ticks);
            continue;
        }
        if (frame->call.call_site == call->call_site)
            retire_suspect(&frame->call);
        struct shadow_frame *below = shadow_below_chain(recorder);
        store_count_caveat(DUMP_CAVEAT_UNSEEN_END,
                           shadow_close_above(recorder, below > survivor ? below : survivor));
    }
}

void follow_enter(struct recorder *recorder, const struct call *call)
{
    bool is_tail_call = tail_calls_is_callee(recorder, call);
    if (is_tail_call)
        tail_calls_fold(recorder);
    if (is_tail_call || shadow_is_usual(recorder, call))
        return shadow_open(recorder, call, true);
    store_count_caveat(DUMP_CAVEAT_UNSEEN_END, leave_signal_stack(recorder, call->sp));
    uintptr_t end = machine_frame_end(recorder, call);
    switches_find_for_enter(recorder, call, end);
    /* A signal may have switched stacks between the jump and its callee. */
    if (tail_calls_is_callee(recorder, call))
        return shadow_open(recorder, call, false);
    end_unseen(recorder, find_caller(recorder, call, end), call);
    retire_drop_frames(recorder);
    shadow_open(recorder, call,
                span_has(machine_signal_stack, call->sp) || recorder_has_calls(recorder) ||
                    span_has(recorder->running, call->sp));
}

static struct shadow_frame *find_whole_frame(const struct recorder *recorder, uintptr_t sp)
{
    for (struct shadow_frame *frame = recorder->top;
         frame > recorder_floor(recorder) && !is_above(frame, sp + 1); frame--)
        if (frame->call.sp == sp)
            return frame;
    return NULL;
}

/* The open call that `call` returns from, or NULL. */
static struct shadow_frame *find_returning(const struct recorder *recorder, const struct call *call)
{
    /* A hook that is reached by a jump runs just above the machine frame; any other, inside it. */
    bool is_jump = call->site == call->call_site;
    struct shadow_frame *found = NULL;
    for (struct shadow_frame *frame = recorder->top; frame > recorder_floor(recorder); frame--) {
        bool is_outer = is_above(frame, call->sp + !is_jump);
        if (found && is_outer)
            break;
        if (call_function(&frame->call) == call->function && (!found || frame->call.sp > found->call.sp))
            found = frame;
        /* gcc may end a function in a part that it has split off, but that is only one machine frame deeper.
         */
        if (is_outer && (found || frame[-1].call.call_site != frame->call.call_site))
            break;
    }
    return found;
}

bool follow_exit(struct recorder *recorder, const struct call *call)
{
    store_count_caveat(DUMP_CAVEAT_UNSEEN_END, leave_signal_stack(recorder, call->sp));
    if (!call_is_usual_exit(&recorder->top->call, call->function, call->sp))
        switches_find(recorder, 0, call->sp, false);
    retire_drop_frames(recorder);
    struct shadow_frame *frame =
        call_is_whole_frame(call) ? find_whole_frame(recorder, call->sp) : find_returning(recorder, call);
    if (frame) {
        end_unseen(recorder, frame, call);
    } else if (!(recorder->stops && !recorder_has_calls(recorder)) && !tail_calls_is_relay_end(call) &&
               !retire_thunk(recorder, call) && !retire_explains(recorder, call)) {
        retire_suspect(call);
        store_count_caveat(DUMP_CAVEAT_UNSEEN_CALL, 1);
    }
    return frame;
}

void follow_unwind(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp)
{
    leave_signal_stack(recorder, sp);
    switches_find(recorder, from_sp, sp, true);
    struct shadow_frame *survivor = recorder->top;
    while (survivor > recorder_floor(recorder) && !is_above(survivor, sp))
        survivor--;
    shadow_close_above(recorder, survivor);
    retire_drop_frames(recorder);
}

/* A function that returns twice is never inlined, so whatever is inlined into it began after the place
 * that the jump goes back to. A zone may have begun before. */
static bool is_inlined(const struct shadow_frame *frame)
{
    return frame->call.call_site == frame[-1].call.call_site &&
           !machine_find_word(frame->call.call_site, frame->call.sp, frame[-1].call.sp);
}

void follow_jump(struct recorder *recorder, uintptr_t from_sp, uintptr_t sp)
{
    follow_unwind(recorder, from_sp, sp);
    struct shadow_frame *survivor = recorder->top;
    while (survivor > recorder_floor(recorder) && survivor->call.sp == sp && is_inlined(survivor) &&
           !shadow_is_zone(recorder, &survivor->call))
        survivor--;
    shadow_close_above(recorder, survivor);
}
