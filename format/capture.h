/* The records of single calls: the slowest of each function, and the trace. They lie in shared extents and
 * are used again, so a live copy may catch one half written, and may lack a node that one names. */
#ifndef CYGPROF_FORMAT_CAPTURE_H
#define CYGPROF_FORMAT_CAPTURE_H

#include "format/waits.h"

enum {
    DUMP_SLOW_LEAST_NS = 20000,
    /* Of a function's calls that were mostly blocked, and as many again of its others. */
    DUMP_SLOW_PER_FUNCTION = 4,
    DUMP_SLOW_PER_FRAME_NAME = 16,
    DUMP_SLOW_MOST = 2048,
    DUMP_SLOW_STACK = 32,
    DUMP_SLOW_ITEMS = 16,
};

/* By a dump_slow_call's `number`. */
static inline unsigned dump_slow_rivals(uint64_t number)
{
    return number ? DUMP_SLOW_PER_FRAME_NAME : DUMP_SLOW_PER_FUNCTION;
}

/* What a thread did besides computing, over some time. Each is a lower bound. */
struct dump_usage {
    uint64_t blocked_ticks;
    uint64_t event_ticks; /* the part of them in a wait for events: see dump_off_cpu */
    uint64_t preempted_ticks;
    uint64_t system_ticks; /* in the kernel, which samples this: it means little under 20 ms */
    uint64_t faults;
};

/* One node's part in a kept call. Each figure is a lower bound. */
struct dump_item {
    dump_ref node;   /* 0 in an unused item */
    uint32_t faults; /* these three: only in its long stretches between two hooks */
    uint64_t blocked_ticks;
    uint64_t preempted_ticks;
    uint64_t calls; /* entries; the kept call's own may be among them */
    uint64_t self_ticks;
    uint64_t first_ticks; /* roughly when it first ran, on the thread's clock */
};

/* A call that has ended, or a frame. Its items say how much self time each node had during it, so its outline
 * has the shape of the tree. */
struct dump_slow_call {
    uint32_t serial; /* the record is whole if this is not 0 and equals serial_again */
    dump_ref older;
    dump_ref node;
    uint32_t clears; /* the control's; the record is void once they differ */
    uint32_t tid;
    uint32_t depth; /* the calls above it */
    char thread_name[16];
    uint64_t start_ticks; /* on the thread's clock, where calls nest exactly */
    uint64_t ticks;
    uint64_t paused_ticks; /* the thread's, as the call ended */
    uint64_t number;       /* of a frame, from 1; else 0 */
    struct dump_usage usage;
    dump_ref stack[DUMP_SLOW_STACK]; /* the nodes of the calls above it, nearest first; then zeros */
    /* The nodes with the most self time, in no order. What they leave of `ticks` is not itemised. */
    struct dump_item items[DUMP_SLOW_ITEMS];
    uint64_t own_ticks;        /* the library's pauses during it, which are not in `ticks`; a lower bound */
    struct dump_waited waited; /* what it blocked in longest */
    /* Of a span: its time in no thread, which is a part of its blocked time; and the dump_wait_subject of
     * most. */
    uint64_t queued_ticks;
    dump_ref queue;
    dump_ref tags; /* dump_slow_tags, or 0 */
    uint32_t reserved;
    uint32_t serial_again;
};

struct dump_trace_call {
    uint64_t end_ticks; /* on the process's clock */
    uint32_t ticks_low; /* as measured, so less the library's pauses */
    uint16_t ticks_high;
    uint16_t depth; /* the calls above it; these two stop at UINT16_MAX */
    dump_ref node;
    uint32_t tid;
};

/* One writer's calls, in the order in which they ended; their depths give the nesting. It is followed by room
 * for `capacity` of them. */
struct dump_trace {
    dump_ref older;
    uint32_t capacity;
    uint32_t count;
    uint32_t clears;          /* as in dump_slow_call */
    uint64_t first_ticks;     /* calls that end earlier are left from an earlier use */
    dump_address next_filled; /* only for the writer */
    struct dump_trace_call calls[];
};

_Static_assert(sizeof(struct dump_item) == 48, "dump layout");
_Static_assert(sizeof(struct dump_slow_call) == 1056, "dump layout");
_Static_assert(sizeof(struct dump_trace_call) == 24, "dump layout");
_Static_assert(sizeof(struct dump_trace) == 32, "dump layout");

#endif
