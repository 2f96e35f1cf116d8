/* What other processes ask of this one through the dump's header: stop, start, clear, new settings, or to
 * hold still for a reader. No signal, socket or thread is involved: each thread looks when the epoch has
 * changed. */
#ifndef CYGPROF_CORE_CONTROL_H
#define CYGPROF_CORE_CONTROL_H

#include "preload/recorder/recorder.h"

/* Brings the recorder, and if need be the process, up to date with the controls. */
void control_attend(struct recorder *recorder);

/* New settings take effect in slices. Does one if that is due, and returns when the next is, on the thread's
 * clock. */
uint64_t control_work(struct recorder *recorder);

/* Takes what needs no recorder, for a thread that may never reach a hook. */
void control_attend_process(void);

#endif
