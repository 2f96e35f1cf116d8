#include "tests/scripted/sampling.h"

#include <sys/syscall.h>

#include "preload/arch/x86_64_machine.h"
#include "tests/scripted/scheduler.h"

enum { TICK_NS = 4000000 };

static void (*handlers[NSIG])(int, siginfo_t *, void *);

long sampling_read_tick(struct timespec *tick)
{
    *tick = (struct timespec){.tv_nsec = TICK_NS};
    return 0;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code == SI_TIMER) {
        scheduler_charge(TICK_NS);
        info->si_overrun = 0;
    }
    handlers[number](number, info, context);
}

long sampling_set_action(int number, const struct kernel_action *action, struct kernel_action *old)
{
    struct kernel_action wrapped = action ? *action : (struct kernel_action){0};
    void (*old_handler)(int, siginfo_t *, void *) = handlers[number];
    if (wrapped.flags & SA_SIGINFO) {
        handlers[number] = wrapped.handler;
        wrapped.handler = on_signal;
    }
    long result = arch_syscall(SYS_rt_sigaction, number, action ? (long)&wrapped : 0, (long)old,
                               sizeof wrapped.mask, 0, 0);
    if (old && old->handler == on_signal)
        old->handler = old_handler;
    return result;
}
