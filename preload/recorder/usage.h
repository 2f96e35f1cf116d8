/* Finds out, with no privilege, when this thread was not running.
 *
 * Time off the CPU can only hide in a long gap between two hooks, so the kernel is asked only after one. What
 * counts as long adapts: it shrinks when waits are being missed, and grows while asking finds nothing. */
#ifndef CYGPROF_RECORDER_USAGE_H
#define CYGPROF_RECORDER_USAGE_H

#include "format/capture.h"
#include "preload/base/sys.h"

struct wait;

/* What the thread has done until now is not the program's. */
void usage_start(void);
uint64_t usage_long_gap_ticks(void);

/* What the thread has done in the gap that has just ended; or if that is 0, since it was last asked. Begins a
 * pause. `dump_bytes` of the dump are the thread's own. `wait` is the call of libc that the gap ends with, or
 * NULL. */
struct dump_usage usage_take(uint64_t gap_ticks, const struct wait *wait, uint64_t dump_bytes);
/* Takes a gap to have had this one switch, without asking. The next answer leaves it out. */
struct dump_usage usage_assume(struct dump_usage usage);
/* For how long the kernel has just preempted the thread, as it was being asked. That is the due of what had
 * used up the time slice, so the pause's start moves on by as much, and the caller is to lengthen the gap. */
uint64_t usage_take_aftermath(void);
/* All that usage_take has given this thread, less `earlier`. */
struct dump_usage usage_since(const struct dump_usage *earlier);

struct usage_pause {
    uint64_t ticks; /* to take off the thread's clock */
    uint64_t cpu_ticks;
};

/* For the pause that is just ending, whose faults and waits are not the program's. */
struct usage_pause usage_end_pause(uint64_t since_ticks);

void usage_add(struct dump_usage *into, const struct dump_usage *from);

#endif
