/* A recorder is one thread's shadow stack and call tree. This header has its layout, and the few steps that
 * the hooks' usual path and all the slower ones have in common. Only its own thread touches a recorder, and
 * only while it holds the recorder's gate (see events.h). */
#ifndef CYGPROF_RECORDER_H
#define CYGPROF_RECORDER_H

#include "format/dump.h"
#include "preload/base/clock.h"
#include "preload/base/lock.h"
#include "preload/stats/routes.h"
#include "preload/stats/tree.h"

/* Set in a frame's function if the call was entered, and counted, in another process or recorder. No exit hook
 * matches it on the usual path. */
#define FRAME_BORROWED (UINT64_C(1) << 63)

/* What an enter hook is told. Inlined functions share `sp` and `call_site` with their host. */
struct call {
    uintptr_t function;
    uintptr_t sp;
    uintptr_t site;      /* where the hook returns to */
    uintptr_t call_site; /* where the machine frame returns to */
};

/* An open call. */
struct frame {
    struct call call;
    struct dump_node *node;
    uint64_t ref;         /* of `node`; 0 in the floor frame and in dropped calls */
    uint64_t start_ticks; /* 0 while the hook that pushed it is still at work */
    struct edge *edge;    /* NULL until the tree needs it: see tree.c */
};

/* Addresses from `low` up to `high`; both 0 if unknown. */
struct span {
    uintptr_t low;
    uintptr_t high;
};

/* How many frames a catch clause will leave, worked out when the exception landed: see landing.c. */
struct pending_catch {
    uintptr_t sp;
    uint64_t landed_ticks;
    uint32_t depth_if_direct;
    uint32_t depth_after_cleanups;
};

struct recorder {
    struct frame *top;
    struct frame *last; /* that there is room for */
    struct routes routes;
    struct dump_thread *thread;
    char *base; /* of the dump that this recorder belongs to */

    struct frame *frames; /* the first is the floor, which is no call */
    uint32_t seeds;       /* in a nested recorder, the frames above the floor that copy the interrupted stack */
    uint64_t epoch;       /* the process's identity and epoch, as last attended to */
    struct span native;   /* the thread's own stack */
    struct span running;  /* the stack that `frames` are on */
    struct parked *home;  /* the frames of the thread's own stack, while it runs on another */
    struct pending_catch pending_catch;
    struct tree tree;
    struct recorder *outer;  /* whose hook the signal handlers recorded here interrupted */
    struct recorder *nested; /* the other way round */

    /* For threads.c, which passes recorders from thread to thread. */
    struct recorder *next;
    uintptr_t first_function;
    char earlier_name[16];
    bool has_mixed_names;
};

static inline bool span_has(struct span span, uintptr_t address)
{
    return address - span.low < span.high - span.low;
}

static inline uint32_t recorder_depth(const struct recorder *recorder)
{
    return (uint32_t)(recorder->top - recorder->frames);
}

/* The frame below the recorder's own calls. */
static inline struct frame *recorder_floor(const struct recorder *recorder)
{
    return recorder->frames + recorder->seeds;
}

/* Gives the time since the last hook to `running`, and returns the time on the thread's clock. */
static inline uint64_t recorder_advance(struct dump_thread *thread, struct dump_node *running, uint64_t ticks)
{
    uint64_t now = ticks - thread->paused_ticks;
    int64_t gap = (int64_t)(now - thread->last_ticks);
    if (UNLIKELY(gap < 0)) {
        thread->paused_ticks += (uint64_t)gap;
        __atomic_add_fetch(&store_header.doubts[DUMP_DOUBT_CLOCK_STEP], 1, __ATOMIC_RELAXED);
        return thread->last_ticks;
    }
    running->self_ticks += gap;
    thread->last_ticks = now;
    return now;
}

/* The clock, for the slower paths. It stands still while the thread holds the lock. */
static inline uint64_t recorder_ticks(void)
{
    return lock_holder.held ? lock_holder.since_ticks : clock_ticks();
}

/* A call opens in two steps, with the clock read between. So a signal handler finds on top of the stack the
 * call that its time will be charged to. */
static inline struct frame *recorder_push(struct recorder *recorder, struct frame *caller, struct call call,
                                          struct dump_node *node, dump_ref ref)
{
    struct frame *frame = caller + 1;
    /* Field by field: gcc clears a whole struct with `rep stos`, which costs as much as the clock. */
    frame->call = call;
    frame->node = node;
    frame->ref = ref;
    frame->start_ticks = 0;
    frame->edge = NULL;
    IN_ORDER();
    recorder->top = frame;
    IN_ORDER();
    return frame;
}

static inline void recorder_start(struct dump_thread *thread, struct frame *frame, struct dump_node *node,
                                  dump_ref ref, uint64_t now)
{
    frame->start_ticks = now;
    node->entered_ticks = now;
    thread->current = ref;
}

#endif
