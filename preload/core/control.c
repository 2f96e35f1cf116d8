#include "preload/core/control.h"

#include "preload/base/text.h"
#include "preload/code/rules.h"
#include "preload/config/settings.h"
#include "preload/recorder/feature.h"
#include "preload/recorder/pauses.h"
#include "preload/recorder/retire.h"
#include "preload/recorder/shadow.h"
#include "preload/stack/parked.h"
#include "preload/tree/durations.h"

enum {
    NS_PER_MS = 1000000,
    SLICE_INTERVAL_NS = 500000,
    PATCHING_SLICE_NS = 30000,
    PATCHING_INTERVAL_NS = 100000
};

static struct dump_control *const control = &store_header.control;

static void wait_for_reader(const struct recorder *recorder)
{
    dump_ref self = recorder->tree.space.owner;
    if (__atomic_load_n(&control->hold, __ATOMIC_ACQUIRE) != self || critical_is_open())
        return;
    pause_begin();
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + (uint64_t)DUMP_HOLD_LIMIT_MS * NS_PER_MS;
    while (__atomic_load_n(&control->hold, __ATOMIC_ACQUIRE) == self &&
           clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        SYS(sched_yield);
    __atomic_compare_exchange_n(&control->hold, &self, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

static bool has_request(void)
{
    uint32_t serial = __atomic_load_n(&control->request_serial, __ATOMIC_ACQUIRE);
    return serial != control->taken_serial && serial % 2 == 0;
}

/* A request that is being written is left for the epoch that will follow it. One that comes while a library
 * is being unmapped, whose zones must not be written to, is tried again soon. */
static void apply_request(void)
{
    static char request[sizeof store_header.request + 2];
    ASSERT(lock_is_held(&modules_lock));
    uint32_t serial = __atomic_load_n(&control->request_serial, __ATOMIC_ACQUIRE);
    __builtin_memcpy(request, store_header.request, sizeof store_header.request);
    IN_ORDER();
    if (!has_request() || serial != __atomic_load_n(&control->request_serial, __ATOMIC_ACQUIRE) ||
        modules_closing)
        return;
    uint32_t old_budget_ppm = settings.budget_ppm;
    for (const char *entry = request; *entry; entry += text_length(entry) + 1)
        settings_change(entry);
    store_header.budget_ppm = settings.budget_ppm;
    rules_publish();
    retire_begin_review(settings.budget_ppm != old_budget_ppm);
    retire_review();
    FEATURES_TELL(settings_changed);
    control->taken_serial = serial;
    store_call_threads();
}

static void take_request(void)
{
    if (has_request() && lock_try(&modules_lock)) {
        apply_request();
        lock_release(&modules_lock);
    }
}

uint64_t control_work(struct recorder *recorder)
{
    static _Thread_local uint64_t due_ticks;
    uint64_t now = recorder->thread->last_ticks;
    if (now < due_ticks && due_ticks - now <= clock_ticks_in(SLICE_INTERVAL_NS))
        return due_ticks;
    take_request();
    uint64_t wait_ns = retire_review() || has_request() ? SLICE_INTERVAL_NS : 0;
    wait_ns = retire_patch(clock_ticks_in(PATCHING_SLICE_NS), false) ? PATCHING_INTERVAL_NS : wait_ns;
    due_ticks = wait_ns ? now + clock_ticks_in(wait_ns) : 0;
    return due_ticks ? due_ticks : UINT64_MAX;
}

/* Hooks have passed unseen since the stop, so the shadow stack means nothing any more. */
static void after_stop(struct recorder *recorder)
{
    struct dump_thread *thread = recorder->thread;
    critical_begin();
    uint32_t stops = control->stops;
    uint64_t stop_ticks = shadow_stop_ticks(recorder, pause_since_ticks);
    shadow_give_up_above(recorder, recorder_floor(recorder), stop_ticks);
    thread->stops = recorder->stops = stops;
    if (recorder->home)
        parked_resume(recorder, recorder->home);
    recorder->running = (struct span){0};
    FEATURES_TELL(restarted, recorder);
}

/* The open calls go on as parents, and take time from the clear onwards, but they were counted before it. */
static void clear(struct recorder *recorder)
{
    struct dump_thread *thread = recorder->thread;
    critical_begin();
    uint32_t clears = control->clears;
    /* A signal handler that has run since the clear has been counted already, in a recorder of its own. */
    uint64_t ticks = least(greatest(control->clear_ticks, recorder->handler_ticks), pause_since_ticks);
    uint64_t start_ticks = greatest(ticks, recorder_last_ticks(recorder)) - thread->paused_ticks;
    pauses_clear(recorder);
    recorder->is_provisional = false;
    FEATURES_TELL(cleared, recorder);
    durations_clear(&recorder->tree);
    for (struct shadow_frame *frame = recorder_floor(recorder) + 1; frame <= recorder->top; frame++) {
        frame->call.function |= CALL_BORROWED;
        frame->edge = NULL;
        recorder_start(thread, frame, frame->node, start_ticks);
    }
    thread->last_ticks = start_ticks;
    thread->tenants = 1;
    thread->flags &= ~(uint32_t)DUMP_THREAD_MIXED_NAMES;
    recorder->has_mixed_names = false;
    IN_ORDER();
    thread->clears = clears;
}

static void answer(uint32_t epoch)
{
    if ((int32_t)(epoch - control->taken_epoch) > 0 && control->taken_serial == control->request_serial)
        control->taken_epoch = epoch;
}

void control_attend_process(void)
{
    uint32_t epoch = __atomic_load_n(&control->epoch, __ATOMIC_ACQUIRE);
    take_request();
    retire_review();
    retire_patch(clock_ticks_in(PATCHING_SLICE_NS), false);
    answer(epoch);
}

void control_attend(struct recorder *recorder)
{
    wait_for_reader(recorder);
    take_request();
    if (recorder->stops != control->stops)
        after_stop(recorder);
    if (recorder->thread->clears != control->clears)
        clear(recorder);
    answer((uint32_t)recorder->epoch);
}
