#include "tests/scripted/sampling.h"

#include <stdlib.h>
#include <sys/syscall.h>

#include "preload/arch/x86_64_machine.h"
#include "tests/scripted/scheduler.h"

enum { TICK_NS = 4000000 };

static void (*handlers[NSIG])(int, siginfo_t *, void *);

static bool are_real, are_scripted;

static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
    struct sigevent event;
    uint64_t due_ns; /* on the thread's CPU clock; 0 while it is stopped */
    uint64_t period_ns;
} timer;

static __attribute__((constructor)) void read_settings(void)
{
    are_scripted = getenv("SCRIPTED_TIMERS");
    are_real = getenv("CYGPROF_SAMPLE") && !are_scripted;
}

static uint64_t ns_in(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

long sampling_change_timer(long number, long a, long b, long c, long d)
{
    if (are_real)
        return arch_syscall(number, a, b, c, d, 0, 0);
    timer.due_ns = 0;
    if (number == SYS_timer_create) {
        timer.event = *(const struct sigevent *)b;
        *(int *)c = 0;
    }
    const struct itimerspec *times = (const struct itimerspec *)c;
    if (number == SYS_timer_settime && are_scripted && ns_in(times->it_value)) {
        timer.due_ns = scheduler_usage()->cpu_ns + ns_in(times->it_value);
        timer.period_ns = ns_in(times->it_interval);
    }
    return 0;
}

uint64_t sampling_ns_until_due(uint64_t ns)
{
    uint64_t cpu_ns = scheduler_usage()->cpu_ns;
    return timer.due_ns > cpu_ns && timer.due_ns - cpu_ns < ns ? timer.due_ns - cpu_ns : ns;
}

void sampling_fire_if_due(void)
{
    if (!timer.due_ns || scheduler_usage()->cpu_ns < timer.due_ns)
        return;
    timer.due_ns += timer.period_ns;
    siginfo_t info = {.si_signo = timer.event.sigev_signo, .si_code = SI_TIMER};
    info.si_value = timer.event.sigev_value;
    arch_syscall(SYS_rt_tgsigqueueinfo, arch_syscall(SYS_getpid, 0, 0, 0, 0, 0, 0),
                 arch_syscall(SYS_gettid, 0, 0, 0, 0, 0, 0), info.si_signo, (long)&info, 0, 0);
}

long sampling_read_tick(struct timespec *tick)
{
    *tick = (struct timespec){.tv_nsec = TICK_NS};
    return 0;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code == SI_TIMER && are_real) {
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
