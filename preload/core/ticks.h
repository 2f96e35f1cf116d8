/* What the library does with one sample. */
#ifndef CYGPROF_CORE_TICKS_H
#define CYGPROF_CORE_TICKS_H

#include "preload/base/sys.h"

/* How many this process has taken. */
extern INTERNAL uint64_t ticks_taken;

/* For the signal's handler, which has begun a critical section, and may have interrupted anything but
 * another. The sample stands for `ns` of CPU time. */
void ticks_take(const ucontext_t *context, uint64_t ns, bool was_pausing);

#endif
