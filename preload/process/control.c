#include "preload/process/control.h"

#include "preload/api/zones.h"
#include "preload/base/text.h"
#include "preload/capture/capture.h"
#include "preload/patch/budget.h"
#include "preload/patch/retire.h"
#include "preload/process/settings.h"
#include "preload/sites/modules.h"
#include "preload/stack/frames.h"
#include "preload/stack/parked.h"
#include "preload/stats/durations.h"

enum { NS_PER_MS = 1000000 };

static struct dump_control *const control = &store_header.control;

static void wait_for_reader(const struct recorder *recorder)
{
    dump_ref self = recorder->tree.space.owner;
    if (__atomic_load_n(&control->hold, __ATOMIC_ACQUIRE) != self || lock_is_held())
        return;
    pause_begin();
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + (uint64_t)DUMP_HOLD_LIMIT_MS * NS_PER_MS;
    while (__atomic_load_n(&control->hold, __ATOMIC_ACQUIRE) == self &&
           clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        SYS(sched_yield);
    __atomic_compare_exchange_n(&control->hold, &self, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

/* A request that is being written is left for the epoch that will follow it, and so is one that comes while a
 * library is being unmapped, whose code must not be written to. */
static void take_request(void)
{
    static char request[sizeof store_header.request + 2];
    uint32_t serial = __atomic_load_n(&control->request_serial, __ATOMIC_ACQUIRE);
    if (serial == control->taken_serial || serial % 2)
        return;
    lock_take();
    __builtin_memcpy(request, store_header.request, sizeof store_header.request);
    IN_ORDER();
    if (serial == control->taken_serial ||
        serial != __atomic_load_n(&control->request_serial, __ATOMIC_ACQUIRE) || modules_closing)
        return;
    uint32_t old_budget_ppm = settings.budget_ppm;
    for (const char *entry = request; *entry; entry += text_length(entry) + 1)
        settings_change(entry);
    store_header.budget_ppm = settings.budget_ppm;
    retire_review(settings.budget_ppm != old_budget_ppm);
    budget_restart();
    zones_publish();
    control->taken_serial = serial;
    store_call_threads();
}

/* On the thread's clock, and no earlier than its last hook. */
static uint64_t own_time(const struct recorder *recorder, uint64_t ticks)
{
    const struct dump_thread *thread = recorder->thread;
    return greatest(least(ticks, pause_since_ticks), thread->last_ticks + thread->paused_ticks) -
           thread->paused_ticks;
}

/* Hooks have passed unseen since the stop, so the shadow stack means nothing any more. */
static void after_stop(struct recorder *recorder)
{
    struct dump_thread *thread = recorder->thread;
    lock_take();
    uint32_t stops = control->stops;
    uint64_t stop_ticks = own_time(recorder, stops == recorder->stops + 1 ? control->stop_ticks : 0);
    frames_give_up_above(recorder, recorder_floor(recorder), stop_ticks);
    thread->stops = recorder->stops = stops;
    if (recorder->home)
        parked_resume(recorder, recorder->home);
    recorder->running = (struct span){0};
    budget_restart();
}

/* The open calls go on as parents, and take time from the clear onwards, but they were counted before it. */
static void clear(struct recorder *recorder)
{
    struct dump_thread *thread = recorder->thread;
    lock_take();
    uint32_t clears = control->clears;
    uint64_t start_ticks = own_time(recorder, control->clear_ticks);
    thread->own_ticks = 0;
    capture_clear(recorder);
    durations_clear(&recorder->tree);
    for (struct frame *frame = recorder_floor(recorder) + 1; frame <= recorder->top; frame++) {
        frame->call.function |= FRAME_BORROWED;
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

void control_attend(struct recorder *recorder)
{
    wait_for_reader(recorder);
    take_request();
    if (recorder->stops != control->stops)
        after_stop(recorder);
    if (recorder->thread->clears != control->clears)
        clear(recorder);
    uint32_t epoch = (uint32_t)recorder->epoch;
    if ((int32_t)(epoch - control->taken_epoch) > 0 && control->taken_serial == control->request_serial)
        control->taken_epoch = epoch;
}
