/* Keeps the slowest calls of each function, in one pool for the process. Those that were mostly blocked
 * compete apart from the others, so that a function's idle waits cannot push out its stalls. */
#ifndef CYGPROF_CAPTURE_SLOW_H
#define CYGPROF_CAPTURE_SLOW_H

#include "preload/recorder.h"

/* Set by slow_start. No shorter call is kept. */
extern INTERNAL uint64_t slow_least_ticks;

/* For a process that has opened its dump. */
void slow_start(void);

/* Something that has just ended, and may be kept. */
struct slow_span {
    struct dump_node *node;
    const struct frame *caller;
    uint64_t start_ticks;
    uint64_t number; /* of a frame; 0 for a call, whose own frame is still above its caller's */
};

/* Returns its record, with the lock taken, or NULL if it is not among the slowest. */
struct dump_slow_call *slow_offer(struct recorder *recorder, const struct slow_span *span);

#endif
