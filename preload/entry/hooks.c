/* The usual path of every call. Whatever is not usual leaves by a tail call to slow_path.c, so that these
 * functions need no stack frame and save no register.
 *
 * The order of the memory accesses matters more than their number. A load may have to wait for any earlier
 * store whose address is not known yet, so stores into a node come after the clock is read, and after the
 * last load. */
#include "preload/entry/hooks.h"

#include "preload/arch/x86_64_code.h"
#include "preload/core/gate.h"
#include "preload/entry/slow_path.h"
#include "preload/features/budget/spells.h"
#include "preload/features/doze/doze.h"
#include "preload/recorder/shadow.h"
#include "preload/tree/durations.h"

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

STEP open_call(struct recorder *recorder, struct shadow_frame *frame, struct dump_node *node, uint64_t open)
{
    if (UNLIKELY(frame == recorder->last))
        return slow_path_finish_enter();
    struct dump_thread *thread = recorder->thread;
    struct dump_node *running = frame[-1].node;
    recorder_push(recorder, frame, node);
    uint64_t now = arch_ticks() - thread->paused_ticks;
    if (UNLIKELY(!recorder_advance(thread, running, now, recorder->long_gap_ticks)))
        return slow_path_finish_start();
    recorder_start(thread, frame, node, now);
    node->calls++;
    gate_set(0, open);
}

static __attribute__((noinline)) void enter_by_second_probe(uint64_t origin)
{
    struct recorder *recorder = gate_thread.recorder;
    struct shadow_frame *frame = recorder->top + 1;
    const struct route *route = routes_find(&recorder->routes, origin, frame->call.function);
    struct dump_node *node = route ? route->node : shadow_unsplit_node(recorder);
    if (!node)
        return slow_path_finish_enter();
    open_call(recorder, frame, node, recorder->epoch);
}

STEP enter(uint32_t epoch, uintptr_t function, uintptr_t call_site, uintptr_t sp)
{
    uint64_t open = identity_get() + epoch;
    if (UNLIKELY(!gate_take(0, open, sp)))
        return slow_path_enter(function, call_site, sp);

    /* There is always room for one more frame. Filling it first frees the registers for the look-up. */
    struct recorder *recorder = gate_thread.recorder;
    struct shadow_frame *frame = (struct shadow_frame *)opaque((uintptr_t)(recorder->top + 1));
    frame->call = (struct call){function, sp, call_site_at(sp), call_site};
    IN_ORDER();
    uint64_t origin = routes_origin(frame[-1].node, frame[-1].call.sp, sp);
    const struct route *route = routes_first(&recorder->routes, origin, function);
    if (UNLIKELY(route->function != function || route->origin != origin))
        return enter_by_second_probe(origin);
    open_call(recorder, frame, route->node, open);
}

/* Ends the top call, and if `is_chain`, those that have led to it by tail calls. */
STEP close_call(struct recorder *recorder, struct shadow_frame *frame, uint64_t open, bool is_chain)
{
    recorder->top = frame - 1;
    IN_ORDER();
    struct dump_node *node = frame->node;
    struct dump_thread *thread = recorder->thread;
    uint64_t now = arch_ticks() - thread->paused_ticks;
    if (UNLIKELY(now >= recorder->due_ticks ||
                 !recorder_advance(thread, node, now, recorder->long_gap_ticks)))
        return slow_path_finish_exit();
    for (;;) {
        node->entered_ticks = ~now;
        if (UNLIKELY(!durations_add_quickly(thread, node, now - frame->start_ticks)))
            return slow_path_finish_duration(node, now - frame->start_ticks);
        thread->current = (dump_address)frame[-1].node;
        if (!is_chain || !call_has_jumped_to(&frame[-1].call, &frame->call))
            return gate_set(0, open);
        node = (--frame)->node;
        recorder->top = frame - 1;
        IN_ORDER();
        if (UNLIKELY(frame->call.function & CALL_BORROWED))
            return slow_path_finish_exit();
    }
}

static __attribute__((noinline)) void close_chain(struct recorder *recorder)
{
    close_call(recorder, recorder->top, recorder->epoch, true);
}

static inline bool is_own_whole_frame(const struct shadow_frame *frame, uintptr_t sp)
{
    return frame->call.sp == sp && frame->call.function == frame->call.site;
}

STEP leave(uint32_t epoch, uintptr_t function, uintptr_t call_site, uintptr_t sp, bool is_whole_frame)
{
    uint64_t open = identity_get() + epoch;
    if (UNLIKELY(!gate_take(0, open, sp)))
        return slow_path_exit(function, call_site, sp);
    struct recorder *recorder = gate_thread.recorder;
    struct shadow_frame *frame = recorder->top;
    if (UNLIKELY(is_whole_frame ? !is_own_whole_frame(frame, sp)
                                : !call_is_usual_exit(&frame->call, function, sp)))
        return slow_path_finish_search(function, call_site);
    if (is_whole_frame && UNLIKELY(frame[-1].call.function & CALL_JUMPED))
        return close_chain(recorder);
    close_call(recorder, frame, open, false);
}

#define CALL_AT(function, call_site, sp) (&(struct call){function, sp, call_site_at(sp), call_site})

static __attribute__((noinline)) void doze(uintptr_t function, uintptr_t call_site, uintptr_t sp,
                                           bool is_exit)
{
    doze_consider(CALL_AT(function, call_site, sp), is_exit);
}

static __attribute__((noinline)) void probe(uintptr_t function, uintptr_t call_site, uintptr_t sp,
                                            bool is_exit)
{
    (is_exit ? spells_exit : spells_enter)(CALL_AT(function, call_site, sp));
}

/* Being paused is the straight path: it is then all that a hook does, whereas one jump is lost in the rest.
 */
STEP plain_hook(uintptr_t function, uintptr_t call_site, uintptr_t sp, bool is_exit)
{
    uint32_t epoch = read_epoch();
    if (LIKELY(epoch & DUMP_EPOCH_PAUSED)) {
        if (UNLIKELY(--doze_countdown < 0))
            doze(function, call_site, sp, is_exit);
    } else if (UNLIKELY(spells_on) && spells_slot_for(function)->key == function) {
        if (UNLIKELY(is_exit ? spells_probe.sp && sp >= spells_probe.sp
                             : spells_picks(spells_slot_for(function), sp)))
            probe(function, call_site, sp, is_exit);
    } else if (is_exit) {
        leave(epoch, function, call_site, opaque(sp), false);
    } else {
        enter(epoch, function, call_site, opaque(sp));
    }
}

HOOK __cyg_profile_func_enter(void *function, void *call_site)
{
    plain_hook((uintptr_t)function, (uintptr_t)call_site, CALLER_SP(), false);
}

HOOK __cyg_profile_func_exit(void *function, void *call_site)
{
    plain_hook((uintptr_t)function, (uintptr_t)call_site, CALLER_SP(), true);
}

void hooks_frame_doze(const uintptr_t *sp, bool is_exit)
{
    doze(sp[-1], sp[0], (uintptr_t)sp, is_exit);
}

void hooks_frame_probe(const uintptr_t *sp, bool is_exit)
{
    probe(sp[-1], sp[0], (uintptr_t)sp, is_exit);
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

struct relay hooks_frame_jump(const uintptr_t *sp)
{
    struct relay relay = {0};
    uintptr_t target = arch_hook_jump_target(sp);
    if (!target) {
        hooks_frame_exit(sp);
        return relay;
    }
    uint64_t open = identity_get() + read_epoch();
    if (UNLIKELY(!gate_take(0, open, (uintptr_t)sp)))
        return slow_path_jump((uintptr_t)sp, target, false);
    struct recorder *recorder = gate_thread.recorder;
    struct call hook = {sp[-1], (uintptr_t)sp, sp[-1], sp[0]};
    if (UNLIKELY(!is_own_whole_frame(recorder->top, hook.sp) ||
                 !tail_calls_follow_quickly(recorder, &hook, target, &relay)))
        return slow_path_jump(hook.sp, target, true);
    gate_set(0, open);
    return relay;
}

void hooks_enter(void *function, void *call_site) __attribute__((alias(HOOK_ENTER_NAME)));
void hooks_exit(void *function, void *call_site) __attribute__((alias(HOOK_EXIT_NAME)));
void __cygprof_func_leave(void *function, void *call_site) __attribute__((alias(HOOK_EXIT_NAME)));
