/* The usual path of every call. Whatever is not usual leaves by a tail call to events.c, so that these
 * functions need no stack frame and save no register.
 *
 * The order of the memory accesses matters more than their number. A load may have to wait for any earlier
 * store whose address is not known yet, so stores into a node come after the clock is read, and after the
 * last load. */
#include "preload/hooks.h"

#include "preload/arch/x86_64_code.h"
#include "preload/base/text.h"
#include "preload/events.h"
#include "preload/process/process.h"
#include "preload/stack/frames.h"
#include "preload/stats/durations.h"

#define STEP static inline __attribute__((always_inline)) void
#define HOOK __attribute__((aligned(64))) void
#define CALLER_SP() ((uintptr_t)__builtin_dwarf_cfa())

/* Hides where a value came from, or gcc works it out anew for each use. */
static inline uintptr_t opaque(uintptr_t value)
{
    __asm__("" : "+r"(value));
    return value;
}

static inline uint32_t read_epoch(void)
{
    return __atomic_load_n(&store_header.control.epoch, __ATOMIC_RELAXED);
}

STEP open_call(struct recorder *recorder, struct frame *frame, struct dump_node *node, uint64_t open)
{
    if (UNLIKELY(frame == recorder->last))
        return events_finish_enter();
    struct dump_thread *thread = recorder->thread;
    struct dump_node *running = frame[-1].node;
    recorder_push(recorder, frame, node);
    uint64_t now = arch_ticks() - thread->paused_ticks;
    if (UNLIKELY(!recorder_advance(thread, running, now, recorder->long_gap_ticks)))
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
    struct dump_node *node = route ? route->node : frames_unsplit_node(recorder);
    if (!node)
        return events_finish_enter();
    open_call(recorder, frame, node, recorder->epoch);
}

STEP enter(uint32_t epoch, uintptr_t function, uintptr_t call_site, uintptr_t sp)
{
    uint64_t open = process_identity() + epoch;
    if (UNLIKELY(!events_take_gate(0, open, sp)))
        return events_enter(function, call_site, sp);

    /* There is always room for one more frame. Filling it first frees the registers for the look-up. */
    struct recorder *recorder = events_thread.recorder;
    struct frame *frame = (struct frame *)opaque((uintptr_t)(recorder->top + 1));
    frame->call = (struct call){function, sp, hooks_site_at(sp), call_site};
    IN_ORDER();
    uint64_t origin = routes_origin(frame[-1].node, frame[-1].call.sp, sp);
    const struct route *route = routes_first(&recorder->routes, origin, function);
    if (UNLIKELY(route->function != function || route->origin != origin))
        return enter_by_second_probe(origin);
    open_call(recorder, frame, route->node, open);
}

STEP leave(uint32_t epoch, uintptr_t function, uintptr_t call_site, uintptr_t sp, bool is_whole_frame)
{
    uint64_t open = process_identity() + epoch;
    if (UNLIKELY(!events_take_gate(0, open, sp)))
        return events_exit(function, call_site, sp);

    struct recorder *recorder = events_thread.recorder;
    struct frame *frame = recorder->top;
    if (UNLIKELY(is_whole_frame ? frame->call.sp != sp || frame->call.function != frame->call.site
                                : !call_is_usual_exit(&frame->call, function, sp)))
        return events_finish_search(function, call_site);
    recorder->top = frame - 1;
    IN_ORDER();
    struct dump_node *node = frame->node;
    struct dump_thread *thread = recorder->thread;
    uint64_t now = arch_ticks() - thread->paused_ticks;
    if (UNLIKELY(now >= recorder->due_ticks ||
                 !recorder_advance(thread, node, now, recorder->long_gap_ticks)))
        return events_finish_exit();
    node->entered_ticks = ~now;
    if (UNLIKELY(!durations_add_quickly(thread, node, now - frame->start_ticks)))
        return events_finish_duration(node, now - frame->start_ticks);
    thread->current = (dump_address)frame[-1].node;
    events_set_gate(0, open);
}

/* Being paused is the straight path: it is then all that a hook does, whereas one jump is lost in the rest.
 */
HOOK __cyg_profile_func_enter(void *function, void *call_site)
{
    uint32_t epoch = read_epoch();
    if (UNLIKELY(!(epoch & DUMP_EPOCH_PAUSED)))
        enter(epoch, (uintptr_t)function, (uintptr_t)call_site, opaque(CALLER_SP()));
}

HOOK __cyg_profile_func_exit(void *function, void *call_site)
{
    uint32_t epoch = read_epoch();
    if (UNLIKELY(!(epoch & DUMP_EPOCH_PAUSED)))
        leave(epoch, (uintptr_t)function, (uintptr_t)call_site, opaque(CALLER_SP()), false);
}

static __attribute__((noinline)) void enter_frame(const uintptr_t *sp)
{
    enter(read_epoch(), sp[-1], sp[0], (uintptr_t)sp);
}

HOOK hooks_frame_enter(uintptr_t *sp)
{
    if (LIKELY(!arch_pops_static_chain((const uint8_t *)sp[-1])))
        return enter_frame(sp);
    /* For a moment the stack looks as it does for any other function. */
    uintptr_t chain = sp[0];
    sp[0] = sp[-1];
    enter_frame(sp + 1);
    sp[0] = chain;
}

HOOK hooks_frame_exit(const uintptr_t *sp)
{
    leave(read_epoch(), sp[-1], sp[0], (uintptr_t)sp, true);
}

void hooks_enter(void *function, void *call_site) __attribute__((alias(HOOK_ENTER_NAME)));
void hooks_exit(void *function, void *call_site) __attribute__((alias(HOOK_EXIT_NAME)));

uintptr_t hooks_address(const char *name)
{
    if (text_equal(name, HOOK_ENTER_NAME))
        return (uintptr_t)__cyg_profile_func_enter;
    return text_equal(name, HOOK_EXIT_NAME) ? (uintptr_t)__cyg_profile_func_exit : 0;
}

bool hooks_is_hook(uintptr_t address)
{
    return address == (uintptr_t)hooks_enter || address == (uintptr_t)hooks_exit ||
           address == hooks_address(HOOK_ENTER_NAME) || address == hooks_address(HOOK_EXIT_NAME) ||
           address == (uintptr_t)__cygprof_frame_enter || address == (uintptr_t)__cygprof_frame_exit;
}
