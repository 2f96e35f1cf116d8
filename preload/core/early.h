/* Hooks from ifunc resolvers, which run while the loader is still relocating. They wait here, in memory that
 * needs no relocation, for the first recorder. */
#ifndef CYGPROF_CORE_EARLY_H
#define CYGPROF_CORE_EARLY_H

#include "preload/recorder/recorder.h"

void early_enter(const struct call *call);
void early_exit(const struct call *call);
/* Records them with their own times, the first time that it is called. Needs a critical section. */
void early_replay(struct recorder *recorder);

#endif
