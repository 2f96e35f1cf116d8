/* Interrupts each thread by its CPU time, unseen by the program, and hands that to samples.c.
 *
 * A timer of CPU time fires only on the way back to user code, so no system call fails with EINTR. Its signal
 * is the one with which glibc makes all threads change their user: programs cannot handle, block or wait for
 * that. A thread with no alternate signal stack is lent one, so that no signal lands on a small stack. */
#ifndef CYGPROF_SAMPLES_TIMER_H
#define CYGPROF_SAMPLES_TIMER_H

#include <linux/filter.h>
#include <signal.h>

#include "preload/recorder/feature.h"

extern INTERNAL const struct feature samples_feature;

/* The program's sigaltstack has succeeded. `old` is what it will be told, or NULL. Needs a critical section.
 */
void timer_after_sigaltstack(stack_t *old, bool has_changed);

/* glibc installs its own handler as it starts the first thread. */
void timer_after_pthread_create(void);

/* This thread is about to install `filter`, as sandbox_add takes it. */
void timer_before_sandbox(const struct sock_fprog *filter);

#endif
