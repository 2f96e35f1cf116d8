/* Interrupts each thread by its CPU time, unseen by the program, and hands that to samples.c.
 *
 * A timer of CPU time fires only on the way back to user code, so no system call fails with EINTR. Its signal
 * is the one with which glibc makes all threads change their user: programs cannot handle, block or wait for
 * that. A thread with no alternate signal stack is lent one, so that no signal lands on a small stack.
 *
 * The functions below but the first do nothing without CYGPROF_SAMPLE, and need the lock. */
#ifndef CYGPROF_CAPTURE_TIMER_H
#define CYGPROF_CAPTURE_TIMER_H

#include <signal.h>
#include <stdbool.h>

/* Takes the variable's value. Returns false if it is not a rate. */
bool timer_choose(const char *value);

void timer_start_thread(void);
void timer_end_thread(void);
/* Takes the signal back, if glibc has installed its own handler since. */
void timer_attend(void);
/* The program's sigaltstack has succeeded. `old` is what it will be told, or NULL. */
void timer_after_sigaltstack(stack_t *old, bool has_changed);

#endif
