/* All that is recorded beyond the tree's counts hears of the shadow stack through here. The usual path knows
 * only two limits, long_gap_ticks and due_ticks, and leaves when it meets either. */
#ifndef CYGPROF_CAPTURE_CAPTURE_H
#define CYGPROF_CAPTURE_CAPTURE_H

#include "preload/recorder.h"

/* For a process that has opened its dump. */
void capture_start(void);

/* `running`, which may be the floor, has had the thread's last `ticks` with no hook. This may add to them. */
void capture_gap(struct recorder *recorder, const struct frame *running, uint64_t ticks);
/* The call has just ended, and its duration is in its node. */
void capture_call(struct recorder *recorder, const struct frame *frame);
/* The last step of an event: does what is due, resumes perf's counters, ends the pause, and sets the two
 * limits. */
void capture_finish(struct recorder *recorder);

/* The thread is about to call a function with which programs wait for work. */
void capture_expect_wait(void);

/* The tree's figures are about to be zeroed. */
void capture_clear(struct recorder *recorder);
void capture_release(struct recorder *recorder);

/* For what sift.c has held back. */
void capture_add_off_cpu(struct tree *tree, struct dump_node *node, const struct dump_usage *usage);
void capture_trace(struct recorder *recorder, const struct ended_call *call);

#endif
