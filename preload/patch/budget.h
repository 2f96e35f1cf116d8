/* Holds the hooks' cost within CYGPROF_OVERHEAD. Time passes in windows. Each thread hands in its counts when
 * it finds that a window has ended, and the first to do so judges the window for the whole process. */
#ifndef CYGPROF_PATCH_BUDGET_H
#define CYGPROF_PATCH_BUDGET_H

#include "preload/recorder.h"

/* Hands in the recorder's counts if a window has ended, and returns when the next does, on the process's
 * clock. Needs the lock. */
uint64_t budget_review(struct recorder *recorder);
/* Discards the counts so far: the budget is new, recording has started again, or this is a forked child. */
void budget_restart(void);

#endif
