/* The timers of CPU time.
 *
 * What CYGPROF_SAMPLE shows must come from real code, so with that variable the timers are real. Instead the
 * machine's time follows them: each sample is one tick of computing. A program that works until its CPU clock
 * has gained 40 ms thus gets ten samples.
 *
 * With SCRIPTED_TIMERS they follow the machine's time, and fire in the function that computes, or in the hook
 * that reads the clock. With neither, they never fire. */
#ifndef SAMPLING_H
#define SAMPLING_H

#include <signal.h>
#include <stdint.h>
#include <time.h>

#pragma GCC visibility push(hidden)

/* What rt_sigaction takes. */
struct kernel_action {
    void (*handler)(int, siginfo_t *, void *);
    uint64_t flags;
    void (*restorer)(void);
    uint64_t mask;
};

long sampling_read_tick(struct timespec *tick);
long sampling_set_action(int number, const struct kernel_action *action, struct kernel_action *old);

/* For the system calls that make, set and delete a timer. */
long sampling_change_timer(long number, long a, long b, long c, long d);
/* How much of `ns` the running thread can compute before its timer is due. */
uint64_t sampling_ns_until_due(uint64_t ns);
void sampling_fire_if_due(void);

#pragma GCC visibility pop

#endif
