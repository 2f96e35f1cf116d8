#include "preload/events.h"

#include "preload/api/zones.h"
#include "preload/capture/capture.h"
#include "preload/patch/retire.h"
#include "preload/process/chores.h"
#include "preload/process/control.h"
#include "preload/process/early.h"
#include "preload/process/process.h"
#include "preload/process/settings.h"
#include "preload/process/threads.h"
#include "preload/sites/modules.h"
#include "preload/stack/follow.h"
#include "preload/stack/frames.h"
#include "preload/stack/switches.h"
#include "preload/stats/durations.h"

enum { REFUSALS_PER_TRY = 4096 };

_Thread_local struct events_thread events_thread;
static _Thread_local uint32_t refusals;

static bool is_taken(uint64_t gate)
{
    return (int64_t)gate > 0;
}

static bool take_if_free(unsigned level, uintptr_t sp)
{
    uint64_t gate = __atomic_load_n(&events_thread.gates[level], __ATOMIC_RELAXED);
    return !is_taken(gate) && events_take_gate(level, gate, sp);
}

unsigned events_taken_gates(void)
{
    unsigned count = 0;
    while (count < EVENTS_LEVELS && is_taken(events_thread.gates[count]))
        count++;
    return count;
}

static uint64_t current_epoch(void)
{
    return process_identity() + __atomic_load_n(&store_header.control.epoch, __ATOMIC_ACQUIRE);
}

static struct recorder *recorder_at(unsigned level)
{
    struct recorder *recorder = events_thread.recorder;
    for (; recorder && level; level--)
        recorder = recorder->nested;
    return recorder;
}

/* A forked child has its parent's recorders at first. */
static struct recorder *own_recorder_at(unsigned level)
{
    struct recorder *recorder = recorder_at(level);
    return recorder && threads_owns(recorder) ? recorder : NULL;
}

static void forget_stale_routes(struct recorder *recorder)
{
    if (recorder->modules_generation == modules_generation &&
        recorder->retire_generation == retire_generation && recorder->globs_serial == settings.globs_serial)
        return;
    lock_take();
    if (recorder->modules_generation != modules_generation)
        table_clear(&recorder->tree.addresses);
    recorder->modules_generation = modules_generation;
    recorder->retire_generation = retire_generation;
    recorder->globs_serial = settings.globs_serial;
    frames_forget_routes(recorder);
}

static struct recorder *refuse(unsigned calls)
{
    store_doubt(DUMP_DOUBT_NO_ROOM, current_epoch() & DUMP_EPOCH_PAUSED ? 0 : calls);
    return NULL;
}

/* Returns the recorder for this level, up to date with the process. Returns NULL if recording is paused, or
 * if there is to be no recorder, and `calls` are then counted as dropped. */
static struct recorder *attend(unsigned level, unsigned calls)
{
    struct recorder *recorder = own_recorder_at(level);
    /* Only an ending thread can free a recorder once the dump is full, and asking takes the lock. */
    if (!recorder && refusals && store_is_full() && process_identity() && refusals++ % REFUSALS_PER_TRY)
        return refuse(calls);
    if (!recorder && !process_record())
        return refuse(calls);
    uint64_t epoch = current_epoch();
    if (epoch & DUMP_EPOCH_PAUSED)
        return NULL;
    if (!recorder) {
        recorder = threads_recorder(level);
        refusals = !recorder;
        if (!recorder)
            return refuse(calls);
        early_replay(recorder);
    }
    recorder->epoch = epoch;
    recorder->chores_ticks = 0;
    control_attend(recorder);
    forget_stale_routes(recorder);
    process_go_on();
    /* The recorder may just have taken a stop that is not over: a call opened now would outlive it. */
    return current_epoch() & DUMP_EPOCH_PAUSED ? NULL : recorder;
}

/* A handler has left by a jump, so the hook at `level` will never finish. */
static void abandon(unsigned level)
{
    lock_take();
    struct recorder *recorder = recorder_at(level);
    if (recorder && recorder->nested)
        frames_close_above(recorder->nested, recorder_floor(recorder->nested));
    if (recorder)
        frames_mend(recorder, events_thread.gates[level]);
    events_set_gate(level, 0);
}

static bool has_left(unsigned level, uintptr_t target_sp)
{
    const struct recorder *recorder = recorder_at(level);
    return recorder && switches_has_left(recorder, events_thread.gates[level], target_sp);
}

/* Takes the first free gate. If there is no recorder behind it, `calls` are counted as dropped. */
static bool begin(struct event *event, uintptr_t sp, uintptr_t target_sp, unsigned calls)
{
    /* No signal gets through the lock, so this is the program's own version of a function that the library
     * calls. */
    if (lock_is_held())
        return false;
    unsigned level = events_taken_gates();
    /* The pause of an interrupted event is given up, since a handler's time is the program's. */
    pause_since_ticks = 0;
    while (level && has_left(level - 1, target_sp))
        abandon(--level);
    while (level < EVENTS_LEVELS && !take_if_free(level, sp))
        level = events_taken_gates();
    if (level == EVENTS_LEVELS) {
        store_doubt(DUMP_DOUBT_TOO_NESTED, calls);
        return false;
    }
    struct recorder *recorder = own_recorder_at(level);
    if (recorder && perf_is_on)
        perf_stop(recorder);
    if (!recorder || recorder->epoch != current_epoch())
        recorder = attend(level, calls);
    *event = (struct event){recorder, level};
    if (!recorder)
        events_end(*event);
    else if (level && !recorder_has_calls(recorder))
        frames_seed(recorder);
    return recorder;
}

bool events_begin(struct event *event, uintptr_t sp, uintptr_t target_sp)
{
    if (!events_thread.recorder || current_epoch() & DUMP_EPOCH_PAUSED || !begin(event, sp, target_sp, 0))
        return false;
    retire_drop_frames(event->recorder);
    return true;
}

bool events_begin_site(struct event *event, const void *site, uintptr_t sp)
{
    if (!events_thread.recorder)
        threads_first_function = (uintptr_t)site;
    return !(current_epoch() & DUMP_EPOCH_PAUSED) && begin(event, sp, sp, 0);
}

static void finish_own_work(struct recorder *recorder)
{
    if (recorder->thread->last_ticks >= recorder->chores_ticks)
        chores_do(recorder);
    if (!recorder->outer && lock_is_held())
        threads_refresh_own_name(recorder);
    capture_finish(recorder);
}

/* The gate opens before signals are let in again, so that those which waited need no nested recorder. */
void events_end(struct event event)
{
    struct recorder *recorder = event.recorder;
    if (recorder && events_thread.is_trial)
        return events_set_gate(0, recorder->epoch);
    if (recorder && threads_owns(recorder))
        finish_own_work(recorder);
    /* The usual path reads the counter without asking which clock it is to use. */
    events_set_gate(event.level, recorder && !clock_is_monotonic && !perf_is_on ? recorder->epoch : 0);
    lock_release();
}

void events_close_gate(void)
{
    if (events_thread.recorder && take_if_free(0, (uintptr_t)__builtin_dwarf_cfa())) {
        events_thread.recorder->epoch = 0;
        events_set_gate(0, 0);
    }
}

static struct call call_at(uintptr_t function, uintptr_t call_site, uintptr_t sp)
{
    struct call call = {function, sp, hooks_site_at(sp), call_site};
    if (call_is_whole_frame(&call) && !lock_guards_vectors)
        lock_guards_vectors = true;
    return call;
}

static bool is_early(void)
{
    return !process_identity() && !process_is_loaded();
}

static void enter(struct recorder *recorder, const struct call *call)
{
    if (!retire_meet(recorder, call) && !zones_decline(recorder, call))
        follow_enter(recorder, call);
}

void events_enter(uintptr_t function, uintptr_t call_site, uintptr_t sp)
{
    struct call call = call_at(function, call_site, sp);
    struct event event;
    if (is_early())
        return early_enter(&call);
    if (!events_thread.recorder)
        threads_first_function = function;
    if (!begin(&event, sp, sp, 1))
        return;
    enter(event.recorder, &call);
    events_end(event);
}

void events_exit(uintptr_t function, uintptr_t call_site, uintptr_t sp)
{
    struct call call = call_at(function, call_site, sp);
    struct event event;
    if (is_early())
        return early_exit(&call);
    if (!begin(&event, sp, sp, 0))
        return;
    if (!retire_meet(event.recorder, &call))
        follow_exit(event.recorder, &call);
    events_end(event);
}

static void end_hook(void)
{
    events_end((struct event){events_thread.recorder, 0});
}

void events_finish_enter(void)
{
    struct recorder *recorder = events_thread.recorder;
    const struct call *left = &recorder->top[1].call;
    if (retire_ignores(recorder, left) || events_thread.is_trial)
        return events_set_gate(0, recorder->epoch);
    struct call call = call_at(left->function, left->call_site, left->sp);
    enter(recorder, &call);
    end_hook();
}

void events_finish_start(void)
{
    frames_start(events_thread.recorder);
    end_hook();
}

void events_finish_search(uintptr_t function, uintptr_t call_site)
{
    struct recorder *recorder = events_thread.recorder;
    struct call call = call_at(function, call_site, events_thread.gates[0]);
    if (retire_ignores(recorder, &call) || events_thread.is_trial)
        return events_set_gate(0, recorder->epoch);
    if (!retire_meet(recorder, &call))
        follow_exit(recorder, &call);
    end_hook();
}

void events_finish_exit(void)
{
    struct recorder *recorder = events_thread.recorder;
    frames_close_above(recorder, recorder->top++);
    end_hook();
}

void events_finish_duration(struct dump_node *node, uint64_t ticks)
{
    struct recorder *recorder = events_thread.recorder;
    durations_add(&recorder->tree, node, ticks);
    recorder->thread->current = (dump_address)recorder->top->node;
    capture_call(recorder, recorder->top + 1);
    end_hook();
}
