/* The slowest single calls of each function, as plain facts. analysis/slow.h says what they mean. */
#ifndef CYGPROF_MODEL_KEPT_H
#define CYGPROF_MODEL_KEPT_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "format/capture.h"

/* One path's part in a kept call. Each figure is a lower bound. */
struct kept_item {
    const struct path *path;
    uint64_t calls, faults;
    double self_ns, blocked_ns, preempted_ns;
    double first_ns; /* roughly when it first ran, from the call's start */
};

struct kept_call {
    const struct process *process;
    const struct path *path;
    uint32_t tid;
    char *thread_name;
    uint64_t number; /* of a frame, from 1; else 0 */

    /* From the process's start, on the thread's clock, where calls nest exactly. Add paused_ns for the
     * process's clock. */
    double start_ns, end_ns, paused_ns;

    /* Of the whole call: see dump_usage. */
    bool has_usage;
    double blocked_ns, event_ns, preempted_ns, system_ns;
    uint64_t faults;

    unsigned depth; /* the calls above it, of which `stack` has the nearest, nearest first */
    unsigned stack_count, item_count;
    const struct path *stack[DUMP_SLOW_STACK];
    struct kept_item items[DUMP_SLOW_ITEMS]; /* no path twice */
    GStrv native_stack;                      /* clean names, innermost first; or NULL */
};

static inline double kept_ns(const struct kept_call *call)
{
    return call->end_ns - call->start_ns;
}

static inline bool kept_is_wait(const struct kept_call *call)
{
    return call->blocked_ns > kept_ns(call) / 2;
}

/* Slowest first. */
int kept_order(const struct kept_call *one, const struct kept_call *other);

void kept_free(void *call);

/* Leaves each function the calls that one process would have kept, so that sets of calls add up in any order
 * and in bounded space. They end up slowest first. */
void kept_trim(GPtrArray *calls);

#endif
