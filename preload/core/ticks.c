#include "preload/core/ticks.h"

#include "preload/arch/x86_64_signal.h"
#include "preload/code/own_code.h"
#include "preload/core/control.h"
#include "preload/core/gate.h"
#include "preload/core/process.h"
#include "preload/recorder/feature.h"
#include "preload/recorder/habits.h"
#include "preload/recorder/pauses.h"

enum { WORK_STACK_BYTES = 32 << 10 };

uint64_t ticks_taken;

/* The time of samples that found the lock taken, and the library's part of that and of the sampling itself.
 */
static _Thread_local uint64_t owed_ns, owed_own_ns;

/* A hook fills a frame before it moves the top, and grows the stack only in a critical section, so the top
 * frame is sound at any instant. */
static void find_recorder(struct tick *tick)
{
    unsigned running_level = 0;
    struct recorder *recorder = gate_thread.recorder;
    for (unsigned level = 0; recorder && level <= gate_depth(); recorder = recorder->nested, level++) {
        if (tree_is_own(&recorder->tree) && (!level || recorder_has_calls(recorder))) {
            tick->recorder = recorder;
            running_level = level;
        }
    }
    tick->is_own = gate_depth() > running_level || span_has(own_code(), arch_context_pc(tick->context));
}

static void work(void *context)
{
    struct tick *tick = context;
    FEATURES_TELL(resuming);
    control_attend_process();
    if (process_clocks_are_stale())
        process_note_clocks();
    uint32_t clears = store_header.control.clears;
    tick->is_after_clear = store_header.estimates_clears != clears;
    if (tick->is_after_clear)
        store_header.sampled_ns = store_header.sampled_own_ns = 0;
    ticks_taken++;
    FEATURES_TELL(ticked, tick);
    store_header.sampled_ns += tick->ns;
    store_header.sampled_own_ns = least(store_header.sampled_own_ns + owed_own_ns, store_header.sampled_ns);
    IN_ORDER();
    store_header.estimates_clears = clears;
    owed_ns = owed_own_ns = 0;
}

void ticks_take(const ucontext_t *context, uint64_t ns, bool was_pausing)
{
    static _Alignas(16) char work_stack[WORK_STACK_BYTES];
    if (store_header.control.epoch & DUMP_EPOCH_PAUSED || !store_is_own())
        return;
    struct tick tick = {.context = context, .ns = owed_ns += ns};
    find_recorder(&tick);
    habits_doubt();
    tick.is_in_hook = tick.is_own && !was_pausing;
    owed_own_ns += tick.is_own ? ns : 0;
    if (tick.recorder)
        FEATURES_TELL(interrupted, tick.recorder);
    /* Rather than wait for another thread, this sample leaves its time to the next. */
    if (lock_try(&modules_lock)) {
        arch_call_on_stack(work, &tick, work_stack + sizeof work_stack);
        lock_release(&modules_lock);
    }
    if (tick.recorder)
        FEATURES_TELL(resumed, tick.recorder);
    uint64_t ticks = clock_ticks() - pause_since_ticks;
    /* No sample ever finds this work, which begins just after one. */
    owed_own_ns += least(clock_ns_in(ticks), ns / 2);
    /* A hook that was interrupted may have read the clock, and not yet its thread's pauses. */
    if (tick.recorder && !gate_depth())
        pauses_add(tick.recorder, ticks, ticks);
}
