#include "preload/stack/machine.h"

#include "preload/arch/x86_64_code.h"
#include "preload/code/objects.h"
#include "preload/code/unwind.h"

enum { GREATEST_FRAME_BYTES = 8 << 20, LONG_SEARCH_BYTES = 2 << 10, MOST_FRAMES_TRIED = 64 };

_Thread_local struct span machine_signal_stack;

uintptr_t machine_find_word(uintptr_t value, uintptr_t low, uintptr_t high)
{
    high = least(high, low + GREATEST_FRAME_BYTES);
    for (uintptr_t at = low; at < high; at += ARCH_WORD_BYTES) {
        if (*(const uintptr_t *)at == value)
            return at;
        if (at - low == LONG_SEARCH_BYTES)
            pause_begin();
    }
    return 0;
}

bool machine_is_called_by_top(const struct recorder *recorder, const struct call *call)
{
    return recorder_has_calls(recorder) && recorder->top->call.sp > call->sp &&
           span_has(unwind_function_at(recorder->top->call.site), call->call_site);
}

/* A signal may have interrupted `frame` in an exit hook that it reached by a jump, and whose variables lie
 * where its callee's return address would. */
static bool holds_return_of(const struct shadow_frame *frame, const struct call *call)
{
    if (call_site_at(frame->call.sp) != call->call_site)
        return false;
    struct span code = unwind_function_at(frame->call.site);
    return !code.high || span_has(code, call->call_site);
}

uintptr_t machine_frame_end(const struct recorder *recorder, const struct call *call)
{
    uintptr_t limit = span_has(recorder->native, call->sp) ? recorder->native.high : UINTPTR_MAX;
    uintptr_t end = greatest(machine_find_word(call->call_site, call->sp, limit), call->sp) + ARCH_WORD_BYTES;
    const struct shadow_frame *frame = recorder->top;
    if (frame->call.sp <= end || frame->call.call_site == call->call_site || call_is_whole_frame(call) ||
        !span_has(recorder->running, call->sp))
        return end;
    for (int tried = 0; frame > recorder_floor(recorder) && tried < MOST_FRAMES_TRIED; frame--, tried++)
        if (span_has(recorder->running, frame->call.sp) && frame->call.sp > end &&
            holds_return_of(frame, call))
            return !tried || !machine_is_called_by_top(recorder, call) ? frame->call.sp : end;
    return end;
}

bool machine_reaches_above(const struct shadow_frame *outermost, const struct shadow_frame *frame,
                           uintptr_t sp, uintptr_t limit)
{
    for (const struct shadow_frame *outer = frame; outer-- > outermost;) {
        if (call_has_jumped_to(&outer->call, &frame->call))
            continue;
        if (outer->call.call_site != frame->call.call_site || outer->call.site == frame->call.site) {
            limit = least(limit, outer->call.sp);
            break;
        }
    }
    return machine_find_word(frame->call.call_site, sp, limit);
}

uintptr_t machine_interrupted_sp(const struct call *call)
{
    struct object object = objects_find(call->call_site);
    if (!objects_has_code(&object, call->call_site, 1) ||
        !arch_is_signal_return((const uint8_t *)call->call_site))
        return 0;
    uintptr_t slot = call->sp - ARCH_WORD_BYTES;
    do
        slot = machine_find_word(call->call_site, slot + ARCH_WORD_BYTES, UINTPTR_MAX);
    while (slot && !arch_is_signal_frame(slot + ARCH_WORD_BYTES));
    return slot ? arch_context_sp((const ucontext_t *)(slot + ARCH_WORD_BYTES)) : 0;
}
