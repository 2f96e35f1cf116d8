#include "preload/events.h"

#include "preload/process/process.h"
#include "preload/process/threads.h"
#include "preload/sites/modules.h"
#include "preload/stack/follow.h"
#include "preload/stack/frames.h"
#include "preload/stats/durations.h"

enum { MOST_EARLY_HOOKS = 512, NS_PER_MS = 1000000 };

_Thread_local struct events_thread events_thread;

/* Hooks from ifunc resolvers, which run while the loader is relocating. They wait here for the first
 * recorder. */
static struct {
    uint64_t dropped_calls;
    uint32_t count;
    uint32_t depth;
    uint32_t dropped_depth;
    struct {
        struct call call; /* function 0 for an exit */
        uint64_t counter;
    } hooks[MOST_EARLY_HOOKS];
} early;

static void keep_early(struct call call)
{
    if (call.function && (early.dropped_depth || early.count + early.depth + 2 > MOST_EARLY_HOOKS)) {
        early.dropped_calls++;
        early.dropped_depth++;
    } else if (early.dropped_depth) {
        early.dropped_depth--;
    } else if (call.function || early.depth) {
        early.depth += call.function ? 1 : -1U;
        early.hooks[early.count].call = call;
        early.hooks[early.count++].counter = arch_ticks();
    }
}

static void replay_early(struct recorder *recorder)
{
    uint64_t now = pause_since_ticks;
    uint64_t then = 0;
    for (uint32_t i = 0; i < early.count; i++) {
        pause_since_ticks = then = greatest(then, least(now, clock_ticks_at(early.hooks[i].counter)));
        if (early.hooks[i].call.function)
            frames_open(recorder, &early.hooks[i].call, false);
        else if (recorder_depth(recorder))
            frames_close_above(recorder, recorder->top - 1);
    }
    pause_since_ticks = now;
    store_doubt(DUMP_DOUBT_TOO_EARLY, early.dropped_calls);
    early.count = 0;
    early.dropped_calls = 0;
}

static bool is_taken(uint64_t gate)
{
    return (int64_t)gate > 0;
}

bool events_interrupted(void)
{
    return is_taken(events_thread.gates[0]);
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
    return recorder && recorder->tree.identity == process_identity() ? recorder : NULL;
}

/* A reader that cannot get a steady copy of a busy thread asks it to wait. */
static void wait_for_reader(const struct recorder *recorder)
{
    dump_ref self = recorder->tree.space.owner;
    dump_ref *hold = &store_header.control.hold;
    if (__atomic_load_n(hold, __ATOMIC_ACQUIRE) != self || lock_is_held())
        return;
    pause_begin();
    uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + (uint64_t)DUMP_HOLD_LIMIT_MS * NS_PER_MS;
    while (__atomic_load_n(hold, __ATOMIC_ACQUIRE) == self && clock_ns(CLOCK_MONOTONIC) < deadline_ns)
        SYS(sched_yield);
    __atomic_compare_exchange_n(hold, &self, 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

/* Returns the recorder for this level, up to date with the process; or NULL if there can be none. */
static struct recorder *attend(unsigned level)
{
    struct recorder *recorder = recorder_at(level);
    if (!recorder) {
        if (!process_record() || !(recorder = threads_recorder(level)))
            return NULL;
        if (early.count || early.dropped_calls)
            replay_early(recorder);
    }
    recorder->epoch = current_epoch();
    wait_for_reader(recorder);
    if (recorder->tree.modules_generation != modules_generation) {
        lock_take();
        recorder->tree.modules_generation = modules_generation;
        table_clear(&recorder->tree.addresses);
        routes_clear(&recorder->routes);
    }
    process_go_on();
    return recorder;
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
    return recorder && follow_has_left(recorder, events_thread.gates[level], target_sp);
}

/* Takes the first free gate. If it returns false, `doubt` says why calls are being dropped. */
static bool begin(struct event *event, uintptr_t sp, uintptr_t target_sp, enum dump_doubt *doubt)
{
    unsigned level = 0;
    while (level < EVENTS_LEVELS && is_taken(events_thread.gates[level]))
        level++;
    /* The pause of an interrupted event is given up, since a handler's time is the program's. */
    pause_since_ticks = 0;
    while (level && has_left(level - 1, target_sp))
        abandon(--level);
    *doubt = level == EVENTS_LEVELS ? DUMP_DOUBT_TOO_NESTED : DUMP_DOUBT_NO_ROOM;
    if (level == EVENTS_LEVELS)
        return false;
    events_set_gate(level, sp);
    struct recorder *recorder = recorder_at(level);
    if (!recorder || recorder->epoch != current_epoch())
        recorder = attend(level);
    *event = (struct event){recorder, level};
    if (!recorder)
        events_end(*event);
    else if (level && recorder->top == recorder_floor(recorder))
        frames_seed(recorder);
    return recorder;
}

bool events_begin(struct event *event, uintptr_t sp, uintptr_t target_sp)
{
    enum dump_doubt doubt = 0;
    return events_thread.recorder && !(current_epoch() & DUMP_EPOCH_PAUSED) &&
           begin(event, sp, target_sp, &doubt);
}

/* The gate opens before signals are let in again, so that those which waited need no nested recorder. */
void events_end(struct event event)
{
    struct recorder *recorder = event.recorder;
    if (recorder && !recorder->outer && lock_is_held())
        threads_refresh_own_name(recorder);
    uint64_t since_ticks = pause_since_ticks;
    if (recorder && since_ticks)
        recorder->thread->paused_ticks += clock_ticks() - since_ticks;
    pause_since_ticks = 0;
    /* The usual path reads the counter without asking which clock it is to use. */
    events_set_gate(event.level, recorder && !clock_is_monotonic ? recorder->epoch : 0);
    lock_release();
}

void events_close_gate(void)
{
    if (events_thread.recorder && !events_interrupted()) {
        events_set_gate(0, 0);
        events_thread.recorder->epoch = 0;
    }
}

void events_enter(uintptr_t function, uintptr_t call_site, uintptr_t sp, uintptr_t site)
{
    struct call call = {function, sp, site, call_site};
    struct event event;
    enum dump_doubt doubt = 0;
    if (!process_identity() && !process_is_loaded())
        return keep_early(call);
    if (!events_thread.recorder)
        threads_first_function = function;
    if (!begin(&event, sp, sp, &doubt))
        return store_doubt(doubt, 1);
    follow_enter(event.recorder, &call);
    events_end(event);
}

void events_exit(uintptr_t function, uintptr_t call_site, uintptr_t sp, uintptr_t site)
{
    struct call call = {function, sp, site, call_site};
    struct event event;
    enum dump_doubt doubt = 0;
    if (!process_identity() && !process_is_loaded())
        return keep_early((struct call){0});
    if (!begin(&event, sp, sp, &doubt))
        return;
    follow_exit(event.recorder, &call);
    events_end(event);
}

void events_finish_enter(void)
{
    struct recorder *recorder = events_thread.recorder;
    struct call call = recorder->top[1].call;
    follow_enter(recorder, &call);
    events_end((struct event){recorder, 0});
}

void events_finish_start(void)
{
    frames_start(events_thread.recorder);
    events_end((struct event){events_thread.recorder, 0});
}

void events_finish_exit(void)
{
    struct recorder *recorder = events_thread.recorder;
    frames_close_above(recorder, recorder->top++);
    events_end((struct event){recorder, 0});
}

/* Every long call and every 32,768th of a busy one comes this way, which makes it the place for chores. */
void events_finish_duration(struct dump_node *node, uint64_t ticks)
{
    struct recorder *recorder = events_thread.recorder;
    durations_add(&recorder->tree, node, ticks);
    process_refine_clock();
    events_end((struct event){recorder, 0});
}
