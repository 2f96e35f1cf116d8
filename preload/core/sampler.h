/* Interrupts each thread by its CPU time, unseen by the program, and tells the features. That also measures
 * the library's share of the time, and lets `cygprof ctl` reach a program that runs no hook.
 *
 * A timer of CPU time fires only on the way back to user code, so no system call fails with EINTR. Its signal
 * is the one with which glibc makes all threads change their user: programs cannot handle, block or wait for
 * that. A thread with no alternate signal stack is lent one, so that no signal lands on a small stack. Unless
 * CYGPROF_SAMPLE asks, a thread for which any of that is in doubt is left alone. */
#ifndef CYGPROF_CORE_SAMPLER_H
#define CYGPROF_CORE_SAMPLER_H

#include <linux/filter.h>
#include <signal.h>

#include "preload/recorder/feature.h"

extern INTERNAL const struct feature sampler_feature;

/* Gives this thread a timer now, if it has none. Returns whether that then runs. Needs a critical section. */
bool sampler_start_thread(void);

/* The time between the samples that CYGPROF_SAMPLE has asked for. A process keeps the first. */
uint64_t sampler_asked_period_ns(void);

/* Why the latest thread that CYGPROF_SAMPLE has asked for got no timer, or 0. */
extern INTERNAL int sampler_errno;

/* The program's sigaltstack has succeeded. `old` is what it will be told, or NULL. Needs a critical section.
 */
void sampler_after_sigaltstack(stack_t *old, bool has_changed);

/* glibc installs its own handler as it starts the first thread. */
void sampler_after_pthread_create(void);

/* This thread is about to install `filter`, as sandbox_add takes it. */
void sampler_before_sandbox(const struct sock_fprog *filter);

#endif
