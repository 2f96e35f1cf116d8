#include "preload/entry/slow_path.h"

#include "preload/core/early.h"
#include "preload/core/gate.h"
#include "preload/core/process.h"
#include "preload/core/threads.h"
#include "preload/recorder/feature.h"
#include "preload/recorder/retire.h"
#include "preload/recorder/shadow.h"
#include "preload/stack/follow.h"
#include "preload/tree/durations.h"

static struct call call_at(uintptr_t function, uintptr_t call_site, uintptr_t sp)
{
    struct call call = {function, sp, call_site_at(sp), call_site};
    if (call_is_whole_frame(&call) && !critical_guards_vectors)
        critical_guards_vectors = true;
    return call;
}

static bool is_early(void)
{
    return !identity_get() && !process_is_loaded();
}

static void enter(struct recorder *recorder, const struct call *call)
{
    if (!retire_meet(recorder, call, false) && !FEATURES_ASK(declines, recorder, call))
        follow_enter(recorder, call);
}

/* Returns whether the call that this exit hook is for is now on top. A relay's hook belongs to no function.
 */
static bool find_exit(struct recorder *recorder, const struct call *call)
{
    return (tail_calls_is_relay_end(call) || !retire_meet(recorder, call, true)) &&
           follow_exit(recorder, call);
}

static void close_top(struct recorder *recorder)
{
    shadow_close_above(recorder, shadow_below_chain(recorder));
}

void slow_path_enter(uintptr_t function, uintptr_t call_site, uintptr_t sp)
{
    struct call call = call_at(function, call_site, sp);
    struct entry entry;
    if (is_early())
        return early_enter(&call);
    if (!gate_begin_hook(&entry, sp, sp, function))
        return;
    enter(entry.recorder, &call);
    gate_end(entry);
}

void slow_path_exit(uintptr_t function, uintptr_t call_site, uintptr_t sp)
{
    struct call call = call_at(function, call_site, sp);
    struct entry entry;
    if (is_early())
        return early_exit(&call);
    if (!gate_begin_hook(&entry, sp, sp, 0))
        return;
    if (find_exit(entry.recorder, &call))
        close_top(entry.recorder);
    gate_end(entry);
}

struct relay slow_path_jump(uintptr_t sp, uintptr_t target, bool has_gate)
{
    struct call call = call_at(call_site_at(sp), *(const uintptr_t *)sp, sp);
    struct relay relay = {0};
    if (!has_gate && is_early()) {
        early_exit(&call);
        return relay;
    }
    struct entry entry = {gate_thread.recorder, 0};
    if (has_gate && retire_ignores(entry.recorder, &call)) {
        gate_set(0, entry.recorder->epoch);
    } else if (has_gate || gate_begin_hook(&entry, sp, sp, 0)) {
        /* If the top call has jumped already, this is a thunk on the way to its callee. */
        if (find_exit(entry.recorder, &call) && !(entry.recorder->top->call.function & CALL_JUMPED))
            relay = tail_calls_follow(entry.recorder, &call, target);
        gate_end(entry);
    }
    return relay;
}

static void end_hook(void)
{
    gate_end((struct entry){gate_thread.recorder, 0});
}

void slow_path_finish_enter(void)
{
    struct recorder *recorder = gate_thread.recorder;
    const struct call *left = &recorder->top[1].call;
    if (retire_ignores(recorder, left) || gate_thread.is_calibrating)
        return gate_set(0, recorder->epoch);
    struct call call = call_at(left->function, left->call_site, left->sp);
    enter(recorder, &call);
    end_hook();
}

void slow_path_finish_start(void)
{
    shadow_start(gate_thread.recorder);
    gate_end_plainly();
}

void slow_path_finish_search(uintptr_t function, uintptr_t call_site)
{
    struct recorder *recorder = gate_thread.recorder;
    struct call call = call_at(function, call_site, gate_thread.gates[0]);
    if (retire_ignores(recorder, &call) || gate_thread.is_calibrating)
        return gate_set(0, recorder->epoch);
    if (find_exit(recorder, &call))
        close_top(recorder);
    end_hook();
}

void slow_path_finish_exit(void)
{
    gate_thread.recorder->top++;
    close_top(gate_thread.recorder);
    gate_end_plainly();
}

void slow_path_finish_duration(struct dump_node *node, uint64_t ticks)
{
    struct recorder *recorder = gate_thread.recorder;
    durations_add(&recorder->tree, node, ticks);
    recorder->thread->current = (dump_address)recorder->top->node;
    if (!gate_thread.is_calibrating)
        shadow_announce_end(recorder, recorder->top + 1);
    if (recorder_has_calls(recorder) && call_has_jumped_to(&recorder->top->call, &recorder->top[1].call))
        close_top(recorder);
    gate_end_plainly();
}
