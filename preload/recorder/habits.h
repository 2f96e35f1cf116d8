/* Asking the kernel after a gap costs microseconds, which a server that sleeps after each short request
 * cannot afford under a budget. But a place that has waited the last few times waits again, and computes for
 * about as long around it. So most gaps there are estimated from that habit.
 *
 * The kernel is asked again after each CPU sample. A gap that has computed for long has had one, so it is
 * never taken for a wait. */
#ifndef CYGPROF_RECORDER_HABITS_H
#define CYGPROF_RECORDER_HABITS_H

#include "format/capture.h"
#include "preload/recorder/recorder.h"

/* As usage_take, for a gap of `ticks` in the call of `node`, which may be the floor. */
__attribute__((nonnull)) struct dump_usage
habits_explain(struct recorder *recorder, const struct dump_node *node, uint64_t ticks, bool *is_asked);

/* This thread has had a sample. */
void habits_doubt(void);

#endif
