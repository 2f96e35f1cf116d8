/* The usual path of every call. Whatever is not usual leaves by a tail call to events.c, so that these
 * functions need no stack frame and save no register. */
#include "preload/hooks.h"

#include "preload/base/text.h"
#include "preload/events.h"
#include "preload/process/process.h"
#include "preload/stats/durations.h"

/* An exit hook that is reached by a jump runs above the function's machine frame. From further away, it may be
 * another fiber's call of the same function. */
enum { USUAL_FRAME_BYTES = 2048 };

#define CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())

__attribute__((aligned(64))) void __cyg_profile_func_enter(void *function, void *call_site)
{
    uint32_t epoch = __atomic_load_n(&store_header.control.epoch, __ATOMIC_RELAXED);
    if (LIKELY(epoch & DUMP_EPOCH_PAUSED))
        return;
    struct call call = {(uintptr_t)function, CALLER_SP(), (uintptr_t)__builtin_return_address(0),
                        (uintptr_t)call_site};
    uint64_t open = process_identity() + epoch;
    if (UNLIKELY(events_thread.gates[0] != open))
        return events_enter(call.function, call.call_site, call.sp, call.site);
    events_set_gate(0, call.sp);

    struct recorder *recorder = events_thread.recorder;
    struct frame *caller = recorder->top;
    const struct route *route =
        routes_probe(&recorder->routes, (dump_ref)caller->ref, call.function, caller->call.sp - call.sp);
    if (UNLIKELY(!route->function || caller == recorder->last)) {
        events_set_gate(0, open);
        return events_enter(call.function, call.call_site, call.sp, call.site);
    }
    struct dump_node *node = route->node;
    dump_ref ref = route->to;
    node->calls++;
    struct frame *frame = recorder_push(recorder, caller, call, node, ref);
    struct dump_thread *thread = recorder->thread;
    recorder_start(thread, frame, node, ref, recorder_advance(thread, caller->node, arch_ticks()));
    events_set_gate(0, open);
}

__attribute__((aligned(64))) void __cyg_profile_func_exit(void *function, void *call_site)
{
    uint32_t epoch = __atomic_load_n(&store_header.control.epoch, __ATOMIC_RELAXED);
    if (LIKELY(epoch & DUMP_EPOCH_PAUSED))
        return;
    uintptr_t sp = CALLER_SP();
    uint64_t open = process_identity() + epoch;
    if (UNLIKELY(events_thread.gates[0] != open))
        return events_exit((uintptr_t)function, (uintptr_t)call_site, sp, (uintptr_t)__builtin_return_address(0));
    events_set_gate(0, sp);

    struct recorder *recorder = events_thread.recorder;
    struct frame *frame = recorder->top;
    if (UNLIKELY(frame->call.function != (uintptr_t)function || sp - frame->call.sp > USUAL_FRAME_BYTES)) {
        events_set_gate(0, open);
        return events_exit((uintptr_t)function, (uintptr_t)call_site, sp, (uintptr_t)__builtin_return_address(0));
    }
    recorder->top = frame - 1;
    IN_ORDER();
    struct dump_node *node = frame->node;
    struct dump_thread *thread = recorder->thread;
    uint64_t ticks = recorder_advance(thread, node, arch_ticks()) - frame->start_ticks;
    thread->current = (dump_ref)frame[-1].ref;
    node->entered_ticks = 0;
    if (UNLIKELY(!durations_add_quickly(recorder->base, node, ticks)))
        return events_finish_exit(node, ticks);
    events_set_gate(0, open);
}

uintptr_t hooks_address(const char *name)
{
    if (text_equal(name, HOOK_ENTER_NAME))
        return (uintptr_t)__cyg_profile_func_enter;
    return text_equal(name, HOOK_EXIT_NAME) ? (uintptr_t)__cyg_profile_func_exit : 0;
}
