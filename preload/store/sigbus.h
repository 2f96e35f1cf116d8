/* Touching a mapped file past its end raises SIGBUS, and anyone may truncate the dump. So while a process has
 * one, the library handles that signal, and never lets it be blocked, as the kernel would then kill the
 * process.
 *
 * The program is to notice neither. Its own action gets every SIGBUS that is not the dump's, and through libc
 * it finds the action and the mask that it has set. */
#ifndef CYGPROF_STORE_SIGBUS_H
#define CYGPROF_STORE_SIGBUS_H

#include <signal.h>

#include "preload/base/sys.h"

/* Returns whether the fault was the library's, and is mended. */
typedef bool sigbus_mender(uintptr_t address);

void sigbus_start(sigbus_mender *mend_fault);

/* For a thread that may have had the signal blocked from before, or since an exec that failed. */
void sigbus_attend(void);

extern INTERNAL bool sigbus_is_handled;

/* Whether the handler is still the library's, so that arch_touch is safe in a critical section. */
bool sigbus_is_in_place(void);

/* Whether the program has it blocked in this thread. */
extern INTERNAL _Thread_local bool sigbus_is_blocked;

/* Around a call of libc that reads or sets the signal's action: puts the program's back, and then takes
 * whatever it has become. */
void sigbus_step_aside(void);
void sigbus_step_in(void);

/* The next program is to inherit the signal as this one has set it. */
void sigbus_before_exec(void);

#endif
