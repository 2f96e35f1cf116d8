/* Hears of the limits that a program puts on itself, in time to keep the library within them. */
#ifndef CYGPROF_ENTRY_LIMITS_H
#define CYGPROF_ENTRY_LIMITS_H

#include "preload/entry/interpose.h"

/* For the functions that change the process's user or root folder. */
void limits_before_losing_access(struct interposed_call *made);

/* These look for seccomp, and for a ban on reading the clock. */
void limits_before_prctl(struct interposed_call *made);
void limits_before_syscall(struct interposed_call *made);

/* For the parent, to which its child's filters do not apply. */
void limits_after_vfork(void);

#endif
