/* The slowest single calls of each function, and the slowest frames, as the library kept them. These are
 * plain facts; explain/ says what they mean. A slow call belongs to one tree, and points at its nodes. */
#ifndef CYGPROF_MODEL_SLOW_CALL_H
#define CYGPROF_MODEL_SLOW_CALL_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "format/capture.h"
#include "symbolizer/model/waits.h"

struct node;
struct tree;

/* One path's part in a slow call. Each figure is a lower bound. */
struct slow_item {
    const struct node *path;
    uint64_t calls, faults;
    double self_ns, blocked_ns, preempted_ns;
    double first_ns; /* roughly when it first ran, from the call's start */
};

struct slow_call {
    const struct process *process; /* once it is in a profile; until then, which of a pool's: */
    unsigned process_index;
    const struct node *path;
    uint32_t tid;
    char *thread_name;
    uint64_t number; /* of a frame, from 1; else 0 */

    /* From the process's start, on the thread's clock, where calls nest exactly. Add paused_ns for the
     * process's clock. */
    double start_ns, end_ns, paused_ns;
    double
        own_ns; /* at least this long, the library paused it. That is not in its duration. NAN if unknown */

    /* Of the whole call: see dump_usage. */
    bool has_usage;
    double blocked_ns, poll_ns, preempted_ns, system_ns;
    uint64_t faults;

    /* What it blocked in longest, for how long, and where. All zeros if that has no name. */
    struct wait_subject wait;
    double wait_ns;
    struct function *waiter;
    /* Of a span: the part of its own blocked time in which it was in no thread, and what mostly took it up
     * then. */
    double queued_ns;
    struct function *taker;

    unsigned depth; /* the calls above it, of which `stack` has the nearest, nearest first */
    unsigned stack_count, item_count;
    const struct node *stack[DUMP_SLOW_STACK];
    struct slow_item items[DUMP_SLOW_ITEMS]; /* no path twice */
    GStrv tags;                              /* see tags.h */
    GStrv native_stack;                      /* clean names, innermost first; or NULL */
};

static inline double slow_call_ns(const struct slow_call *call)
{
    return call->end_ns - call->start_ns;
}

static inline bool slow_call_is_wait(const struct slow_call *call)
{
    return call->blocked_ns > slow_call_ns(call) / 2;
}

/* Adds a copy to another tree. `matches` is as tree_match() gives it, and has the call's own node. The time
 * of a hidden node goes to its parent. */
struct slow_call *slow_call_copy(struct tree *into, const struct slow_call *call,
                                 struct node *const *matches);

/* Slowest first. */
int slow_call_order(const struct slow_call *one, const struct slow_call *other);

void slow_call_free(void *call);

/* Leaves each function the calls that one process would have kept, so that sets of calls add up in any order
 * and in bounded space. They end up slowest first. */
void slow_calls_trim(GPtrArray *calls);

#endif
