#include "preload/entry/calibration.h"

#include "preload/core/gate.h"
#include "preload/tree/durations.h"

enum { BATCHES = 7, CALLS_PER_BATCH = 64, SLOWER_PATH_FACTOR = 2 };

struct cost {
    uint64_t call_counts; /* of the time-stamp counter, for a batch */
    uint64_t inside_counts;
};

static struct lock trial_lock; /* guards these */
static struct recorder recorder;
static struct shadow_frame frames[3];
static struct route routes[2];
static struct dump_thread thread;
static uint16_t counts[SLOT_COUNT];

/* With the costlier kind of hook, if the program has used it. */
static __attribute__((noinline)) void empty_function(void)
{
    if (critical_guards_vectors) {
        __cygprof_frame_enter();
        __cygprof_frame_leave();
    } else {
        hooks_enter(routes, NULL);
        hooks_exit(routes, NULL);
    }
    IN_ORDER();
}

/* The first batch finds no route, but leaves in the frame what the route has to be. */
static struct cost run_batch(void)
{
    struct dump_node *node = &recorder.tree.dropped;
    *node = (struct dump_node){.slot_zero = (dump_address)counts, .usual_end = DURATIONS_LISTED_TICKS};
    recorder.top = frames;
    recorder.epoch = identity_get() + (store_header.control.epoch & ~(uint32_t)DUMP_EPOCH_PAUSED);
    gate_set(0, recorder.epoch);
    uint64_t start = arch_ticks();
    for (int i = 0; i < CALLS_PER_BATCH; i++)
        empty_function();
    uint64_t elapsed = arch_ticks() - start;
    struct route route = {frames[1].call.function, routes_origin(frames->node, 0, frames[1].call.sp), {node}};
    routes[0] = routes[1] = (struct route){0};
    routes[routes_first(&recorder.routes, route.origin, route.function) - routes] = route;
    return node->calls == CALLS_PER_BATCH ? (struct cost){elapsed, node->sum_ticks}
                                          : (struct cost){UINT64_MAX, 0};
}

/* The middle one of the batches: the first are cold, and any may be interrupted. */
static struct cost measure(void)
{
    struct cost costs[BATCHES];
    for (int count = 0; count < BATCHES; count++) {
        struct cost cost = run_batch();
        int at = count;
        for (; at && costs[at - 1].call_counts > cost.call_counts; at--)
            costs[at] = costs[at - 1];
        costs[at] = cost;
    }
    return costs[BATCHES / 2];
}

static void calibrate(void)
{
    struct gate_thread real = gate_thread;
    thread = (struct dump_thread){.pending = (dump_address)counts};
    recorder = (struct recorder){.frames = frames,
                                 .last = frames + 2,
                                 .thread = &thread,
                                 .long_gap_ticks = INT64_MAX,
                                 .due_ticks = UINT64_MAX,
                                 .work_ticks = UINT64_MAX,
                                 .window_end_ticks = UINT64_MAX,
                                 .trail.due_ticks = UINT64_MAX};
    recorder.routes = (struct routes){.entries = routes, .mask = sizeof *routes};
    frames->node = &recorder.tree.floor;
    gate_thread.recorder = &recorder;
    gate_thread.is_calibrating = true;
    struct cost cost = measure();
    gate_thread = real;
    if (cost.call_counts == UINT64_MAX)
        return;
    uint64_t factor = clock_is_monotonic ? SLOWER_PATH_FACTOR : 1;
    store_header.inside_cost_q8 =
        (uint32_t)(clock_ticks_of(factor * cost.inside_counts << 8) / CALLS_PER_BATCH);
    store_header.call_cost_q8 = (uint32_t)(clock_ticks_of(factor * cost.call_counts << 8) / CALLS_PER_BATCH);
}

static void periodic(void)
{
    if (!store_header.call_cost_q8 && lock_try(&trial_lock)) {
        calibrate();
        lock_release(&trial_lock);
    }
}

const struct feature calibration_feature = {.periodic = periodic};
