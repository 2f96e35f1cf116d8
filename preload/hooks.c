/* The usual path of every call. Whatever is not usual leaves by a tail call to events.c, so that these
 * functions need no stack frame and save no register. */
#include "preload/hooks.h"

#include "preload/base/text.h"
#include "preload/events.h"
#include "preload/process/process.h"
#include "preload/stats/durations.h"

/* An exit hook that is reached by a jump runs above the function's machine frame. From further away, it may
 * be another fiber's call of the same function. */
enum { USUAL_FRAME_BYTES = 2048 };

#define CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())
#define RETURN_ADDRESS() ((uintptr_t)__builtin_return_address(0))

/* Hides where a value came from, or gcc works it out anew for each use. */
static inline uintptr_t opaque(uintptr_t value)
{
    __asm__("" : "+r"(value));
    return value;
}

static inline __attribute__((always_inline)) void open_call(struct recorder *recorder, struct frame *frame,
                                                            struct dump_node *node, uint64_t open)
{
    if (UNLIKELY(frame == recorder->last))
        return events_finish_enter();
    struct dump_thread *thread = recorder->thread;
    struct dump_node *running = frame[-1].node;
    recorder_push(recorder, frame, node);
    uint64_t now = arch_ticks() - thread->paused_ticks;
    if (UNLIKELY(!recorder_advance(thread, running, now)))
        return events_finish_start();
    recorder_start(thread, frame, node, now);
    node->calls++;
    events_set_gate(0, open);
}

static __attribute__((noinline)) void enter_by_second_probe(uint64_t origin)
{
    struct recorder *recorder = events_thread.recorder;
    struct frame *frame = recorder->top + 1;
    const struct route *route = routes_find(&recorder->routes, origin, frame->call.function);
    if (!route)
        return events_finish_enter();
    open_call(recorder, frame, route->node, recorder->epoch);
}

__attribute__((aligned(64))) void __cyg_profile_func_enter(void *function, void *call_site)
{
    uint32_t epoch = __atomic_load_n(&store_header.control.epoch, __ATOMIC_RELAXED);
    if (LIKELY(epoch & DUMP_EPOCH_PAUSED))
        return;
    uint64_t open = process_identity() + epoch;
    if (UNLIKELY(events_thread.gates[0] != open))
        return events_enter((uintptr_t)function, (uintptr_t)call_site, CALLER_SP(), RETURN_ADDRESS());
    uintptr_t sp = opaque(CALLER_SP());
    events_set_gate(0, sp);

    /* There is always room for one more frame. Filling it first frees the registers for the look-up. */
    struct recorder *recorder = events_thread.recorder;
    struct frame *frame = (struct frame *)opaque((uintptr_t)(recorder->top + 1));
    frame->call = (struct call){(uintptr_t)function, sp, RETURN_ADDRESS(), (uintptr_t)call_site};
    IN_ORDER();
    uint64_t origin = routes_origin(frame[-1].node, frame[-1].call.sp, sp);
    const struct route *route = routes_first(&recorder->routes, origin, (uintptr_t)function);
    if (UNLIKELY(route->function != (uintptr_t)function || route->origin != origin))
        return enter_by_second_probe(origin);
    open_call(recorder, frame, route->node, open);
}

__attribute__((aligned(64))) void __cyg_profile_func_exit(void *function, void *call_site)
{
    uint32_t epoch = __atomic_load_n(&store_header.control.epoch, __ATOMIC_RELAXED);
    if (LIKELY(epoch & DUMP_EPOCH_PAUSED))
        return;
    uint64_t open = process_identity() + epoch;
    if (UNLIKELY(events_thread.gates[0] != open))
        return events_exit((uintptr_t)function, (uintptr_t)call_site, CALLER_SP(), RETURN_ADDRESS());
    uintptr_t sp = opaque(CALLER_SP());
    events_set_gate(0, sp);

    struct recorder *recorder = events_thread.recorder;
    struct frame *frame = recorder->top;
    if (UNLIKELY(frame->call.function != (uintptr_t)function || sp - frame->call.sp > USUAL_FRAME_BYTES)) {
        events_set_gate(0, open);
        return events_exit((uintptr_t)function, (uintptr_t)call_site, CALLER_SP(), RETURN_ADDRESS());
    }
    recorder->top = frame - 1;
    IN_ORDER();
    struct dump_node *node = frame->node;
    struct dump_thread *thread = recorder->thread;
    uint64_t now = arch_ticks() - thread->paused_ticks;
    if (UNLIKELY(!recorder_advance(thread, node, now)))
        return events_finish_exit();
    thread->current = (dump_address)frame[-1].node;
    node->entered_ticks = 0;
    if (UNLIKELY(!durations_add_quickly(thread, node, now - frame->start_ticks)))
        return events_finish_duration(node, now - frame->start_ticks);
    events_set_gate(0, open);
}

uintptr_t hooks_address(const char *name)
{
    if (text_equal(name, HOOK_ENTER_NAME))
        return (uintptr_t)__cyg_profile_func_enter;
    return text_equal(name, HOOK_EXIT_NAME) ? (uintptr_t)__cyg_profile_func_exit : 0;
}
