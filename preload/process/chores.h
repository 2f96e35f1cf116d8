/* The little that has to be done now and then: refining the clock's rate, noting the CPU time and the
 * thread's name, and holding the budget. The library has no thread or timer, so an exit hook that comes after
 * the recorder's `due_ticks` does it. */
#ifndef CYGPROF_PROCESS_CHORES_H
#define CYGPROF_PROCESS_CHORES_H

#include "preload/recorder.h"

/* Takes the lock. */
void chores_do(struct recorder *recorder);

#endif
