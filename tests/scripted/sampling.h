/* Samples must come from real code, so their timer is real. Instead the machine's time follows them: each is
 * one tick of computing. A program that works until its CPU clock has gained 40 ms thus gets ten samples. */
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

#pragma GCC visibility pop

#endif
