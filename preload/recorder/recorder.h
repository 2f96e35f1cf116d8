/* A recorder is one thread's shadow stack and call tree. This header has its layout, and the few steps that
 * the hooks' usual path and all the slower ones have in common. Only its own thread touches a recorder, and
 * only while it holds the recorder's gate (see core/gate.h).
 *
 * The shadow stack is in private memory, and has a *shadow frame* for each open call. A *machine frame* is a
 * function's part of the real stack. The tree is in the dump. A hook that finds all as expected takes the
 * *usual path*, and any other work is the *slow path*. A *gap* is the time between two hooks of a thread.
 */
#ifndef CYGPROF_RECORDER_RECORDER_H
#define CYGPROF_RECORDER_RECORDER_H

#include "format/waits.h"
#include "preload/base/critical.h"
#include "preload/recorder/trail.h"
#include "preload/tree/routes.h"
#include "preload/tree/tree.h"

struct ended_call {
    dump_ref node;      /* 0 if the call was dropped */
    uint32_t depth;     /* the calls above it */
    uint64_t end_ticks; /* on the process's clock */
    uint64_t ticks;
    const struct text *tags; /* of a span: their list. Else NULL */
};

/* How many frames a catch clause will leave, worked out when the exception landed: see landing.c. */
struct pending_catch {
    uintptr_t sp;
    uint64_t landed_ticks;
    uint32_t depth_if_direct;
    uint32_t depth_after_cleanups;
};

enum { RECORDER_MOST_RELAYS = 64, RECORDER_DULL_NODES = 8 };

/* The calls whose tail calls have been relayed, outermost first. The last may have ended: see tail_calls.c.
 */
struct open_relays {
    uint32_t count;
    struct {
        uint64_t start_ticks;
        uint32_t depth;
        uint32_t added_bytes; /* to the stack, by this relay and those before it */
    } calls[RECORDER_MOST_RELAYS];
};

/* The library's latest pauses, and ever fewer of the earlier ones: see pauses.c. */
struct pause_log {
    struct dump_pauses *record; /* or NULL */
    uint64_t sum_ticks;
    uint32_t count;
    struct {
        uint64_t at_ticks; /* on the thread's clock */
        uint64_t earlier_sum_ticks;
    } entries[32];
};

/* Who held a lock. All zeros if nobody knows. */
struct holder {
    struct function *function;
    char thread[16];
};

/* A call of one of libc's functions that may block, and what it was given. */
struct wait {
    const char *name;         /* of the function; a literal */
    enum dump_wait_kind kind; /* DUMP_WAIT_INPUT also where the descriptor may turn out to be a file's */
    int fd;                   /* or -1 */
    uintptr_t address;        /* or 0 */
    uint64_t ticks;
    struct holder holder;
};

struct recorder {
    /* All that the usual path reads is in one cache line. */
    struct shadow_frame *top;
    struct shadow_frame *last; /* that there is room for; it is kept free */
    struct dump_thread *thread;
    uint64_t long_gap_ticks; /* a hook this long after the last leaves the usual path, */
    uint64_t due_ticks;      /* as does an exit from this time on, on the thread's clock */
    struct routes routes;

    uint64_t
        work_ticks; /* when the features have work to do; `due_ticks` is this or the trail's next instant */
    uint64_t window_end_ticks;   /* on the process's clock */
    const struct wait *blocking; /* that the present gap ends with, or NULL */
    /* The wait that is under way, if a signal's handler with hooks may end its gap. `ticks` is then when it
     * began. */
    struct wait under_way;
    struct tags *tags;           /* NULL until the thread has set one */
    struct shadow_frame *frames; /* the first is the floor, which is no call */
    uint32_t seeds;     /* in a nested recorder, the frames above the floor that copy the interrupted stack */
    uint64_t epoch;     /* the process's identity and epoch, as last attended to */
    struct span native; /* the thread's own stack */
    struct span running; /* the stack that `frames` are on */
    struct parked *home; /* the frames of the thread's own stack, while it runs on another */
    struct pending_catch pending_catch;

    /* A thread that has just woken finds nothing in its caches, so these spare it the features where it can
     * do without. */
    struct habit floor_habit;
    uint64_t untold_ticks;  /* estimated waits outside any call */
    uint64_t blocked_ticks; /* when it was last found blocked, on its own clock */
    struct {
        const struct dump_node *node;
        uint64_t ticks; /* no feature wants a shorter call of it that has not blocked */
    } dull[RECORDER_DULL_NODES];

    /* These are forgotten with the routes, when one of the three numbers has changed. */
    struct routes shortcuts; /* like `routes`, past the tree's cap: from the caller's function to an edge */
    struct table ignored;    /* see retire_ignores */
    struct table jumps;      /* see tail_calls.h */
    struct table probes;     /* a function and its return address -> its node for spells */
    uint32_t modules_generation;
    uint32_t retire_generation;
    uint32_t globs_serial;

    uint32_t stops;          /* as in the dump_thread, which a forked child does not have */
    uint64_t periodic_ticks; /* when periodic_do is due, on the thread's clock */
    uint64_t patch_ticks;    /* when it may next patch code, on the process's clock */
    bool is_provisional;     /* a feature may yet take back what is being recorded */
    struct tree tree;
    struct pause_log pauses;
    struct open_relays relays;
    struct trail trail;
    struct {
        uintptr_t sp, site; /* the site is 0 if it is not known */
    } awaited;              /* the enter hook of the latest tail call's callee */

    struct recorder *outer;  /* whose hook the signal handlers recorded here interrupted */
    struct recorder *nested; /* the other way round */
    uint64_t handler_ticks;  /* when the latest of those handlers' calls ended, on the process's clock */

    /* For threads.c, which passes recorders from thread to thread. */
    struct recorder *next;
    uintptr_t first_function;
    char earlier_name[16];
    bool has_mixed_names;

    _Alignas(uint64_t) char feature_states[]; /* see feature_state_in */
};

/* The process's clock at the thread's last hook. */
static inline uint64_t recorder_last_ticks(const struct recorder *recorder)
{
    return recorder->thread->last_ticks + recorder->thread->paused_ticks;
}

static inline void recorder_set_due(struct recorder *recorder)
{
    recorder->due_ticks = least(recorder->work_ticks, recorder->trail.due_ticks);
}

static inline uint32_t recorder_depth(const struct recorder *recorder)
{
    return (uint32_t)(recorder->top - recorder->frames);
}

/* The frame below the recorder's own calls. */
static inline struct shadow_frame *recorder_floor(const struct recorder *recorder)
{
    return recorder->frames + recorder->seeds;
}

static inline bool recorder_has_calls(const struct recorder *recorder)
{
    return recorder->top > recorder_floor(recorder);
}

/* For a call that has ended at the thread's last hook. */
static inline struct ended_call recorder_ended_call(const struct recorder *recorder,
                                                    const struct shadow_frame *frame)
{
    const struct dump_thread *thread = recorder->thread;
    return (struct ended_call){tree_ref(&recorder->tree, frame->node),
                               (uint32_t)(frame - recorder->frames - 1), recorder_last_ticks(recorder),
                               thread->last_ticks - frame->start_ticks, NULL};
}

/* Gives the time since the last hook to `running`. Returns false, having done nothing, if that is `too_long`,
 * as a step backwards always is. */
static inline bool recorder_advance(struct dump_thread *thread, struct dump_node *running, uint64_t now,
                                    uint64_t too_long)
{
    uint64_t gap = now - thread->last_ticks;
    if (UNLIKELY(gap >= too_long))
        return false;
    running->self_ticks += (int64_t)gap;
    thread->last_ticks = now;
    return true;
}

/* A call opens in two steps, with the clock read between. So a signal handler finds on top of the stack the
 * call that its time will be charged to. */
static inline void recorder_push(struct recorder *recorder, struct shadow_frame *frame,
                                 struct dump_node *node)
{
    frame->node = node;
    IN_ORDER();
    recorder->top = frame;
    IN_ORDER();
}

static inline void recorder_start(struct dump_thread *thread, struct shadow_frame *frame,
                                  struct dump_node *node, uint64_t now)
{
    frame->start_ticks = now;
    node->entered_ticks = now;
    thread->current = (dump_address)node;
}

#endif
