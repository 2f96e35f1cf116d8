/* The little that has to be done now and then, such as refining the clock's rate and noting the CPU time. The
 * library has no thread or timer, so an exit hook that comes after the recorder's `due_ticks` does it. */
#ifndef CYGPROF_CORE_PERIODIC_H
#define CYGPROF_CORE_PERIODIC_H

#include "preload/recorder/recorder.h"

void periodic_do(struct recorder *recorder);

#endif
