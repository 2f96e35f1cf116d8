#include "preload/capture/timer.h"

#include <pthread.h>

#include "preload/arch/x86_64_signal.h"
#include "preload/base/complain.h"
#include "preload/base/text.h"
#include "preload/capture/samples.h"
#include "preload/process/values.h"
#include "preload/sites/linkage.h"
#include "preload/stack/machine.h"

enum {
    SETXID_SIGNAL = 33,
    USUAL_HZ = 250,
    NS_PER_S = 1000000000,
    /* The program's own handlers get the lent stack too, if they ask for an alternate one. */
    LENT_STACK_BYTES = 256 << 10,
    /* Room for the kernel's frame with the widest vectors, and for the handler up to its change of stack. */
    LEAST_STACK_BYTES = 6 << 10,
};

static _Thread_local struct {
    uint32_t pid; /* of the process that has the timer, or 0 */
    int id;
    char *lent_stack;
} timer;

static struct arch_action displaced;
static bool has_signal;
static uint32_t asked_hz;

bool timer_choose(const char *value)
{
    const char *unit = value;
    while (*unit == ' ')
        unit++;
    uint64_t number = text_read_number(&unit, 10);
    uint64_t scale =
        value_is(unit, "k") || value_is(unit, "khz") ? 1000 : value_is(unit, "") || value_is(unit, "hz");
    bool is_on = false;
    if (number && number <= UINT32_MAX && scale)
        asked_hz = (uint32_t)least(number * scale, UINT32_MAX);
    else if (value_switch(value, &is_on))
        asked_hz = is_on ? USUAL_HZ : 0;
    else
        return false;
    return true;
}

static void pass_on(int number, siginfo_t *info, void *context)
{
    lock_take();
    struct arch_action action = displaced;
    lock_release();
    if ((uintptr_t)action.handler == (uintptr_t)SIG_DFL) {
        SYS(rt_sigaction, number, &action, NULL, sizeof action.mask);
        SYS(tgkill, SYS(getpid), SYS(gettid), number);
    } else if ((uintptr_t)action.handler != (uintptr_t)SIG_IGN) {
        action.handler(number, info, context);
    }
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    uint64_t interrupted_pause = pause_since_ticks;
    pause_since_ticks = 0;
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &displaced)
        samples_take(context, 1 + (uint64_t)info->si_overrun);
    else
        pass_on(number, info, context);
    pause_since_ticks = interrupted_pause;
}

/* glibc's handler ignores a timer's signal, so meanwhile samples are only lost. */
static bool take_signal(void)
{
    struct arch_action own = arch_action_for(on_signal, SA_SIGINFO | SA_RESTART | SA_ONSTACK);
    struct arch_action found = own;
    has_signal = !SYS(rt_sigaction, SETXID_SIGNAL, &own, &found, sizeof own.mask);
    if (found.handler != on_signal)
        displaced = found;
    return has_signal;
}

/* The top is touched now, or the first signal's faults would count as the program's. */
static char *map_stack(void)
{
    char *stack = sys_map_zeros(NULL, LENT_STACK_BYTES);
    if (stack) {
        SYS(mprotect, stack, ARCH_PAGE_BYTES, PROT_NONE);
        __builtin_memset(stack + LENT_STACK_BYTES - LEAST_STACK_BYTES, 0, LEAST_STACK_BYTES);
    }
    return stack;
}

/* Returns whether the thread then has a stack that can take the signal. */
static bool provide_stack(void)
{
    stack_t stack = {0};
    SYS(sigaltstack, NULL, &stack);
    if (!(stack.ss_flags & SS_DISABLE))
        return stack.ss_size >= LEAST_STACK_BYTES;
    timer.lent_stack = timer.lent_stack ? timer.lent_stack : map_stack();
    stack = (stack_t){.ss_sp = timer.lent_stack, .ss_size = LENT_STACK_BYTES};
    if (!timer.lent_stack || SYS(sigaltstack, &stack, NULL))
        return false;
    machine_signal_stack = (struct span){(uintptr_t)stack.ss_sp, (uintptr_t)stack.ss_sp + stack.ss_size};
    return true;
}

static struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)};
}

static uint64_t tick_ns(void)
{
    struct timespec tick = {0};
    SYS(clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    return (uint64_t)tick.tv_nsec;
}

/* The kernel looks at the timer only at its ticks. */
static uint64_t period_ns(void)
{
    return greatest(NS_PER_S / asked_hz, tick_ns());
}

/* A `first_ns` of 0 stops it. */
static void set_timer(uint64_t first_ns)
{
    struct itimerspec times = {timespec_of(period_ns()), timespec_of(first_ns)};
    SYS(timer_settime, timer.id, 0, &times, NULL);
}

static int create_timer(void)
{
    struct sigevent event = {
        .sigev_value.sival_ptr = &displaced, .sigev_signo = SETXID_SIGNAL, .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = (pid_t)SYS(gettid);
    return take_signal() ? (int)-SYS(timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer.id) : EPERM;
}

void timer_start_thread(void)
{
    struct dump_sampling *sampling = asked_hz ? samples_start(asked_hz, period_ns()) : NULL;
    if (!sampling)
        return;
    int error = create_timer();
    if (error) {
        if (!sampling->timer_errno)
            COMPLAIN("CYGPROF_SAMPLE cannot give a thread a timer: ", complain_cause(error),
                     ". Such threads are not sampled.");
        sampling->timer_errno = error;
        return;
    }
    timer.pid = (uint32_t)SYS(getpid);
    /* With this start, a thread that lives for less than a period has its fair chance of a sample. */
    uint64_t first_ns = samples_random(sampling->period_ns);
    if (provide_stack())
        set_timer(first_ns > tick_ns() ? first_ns - tick_ns() : 1);
}

/* A forked child has the thread's variables but not its timer, whose id may be one of the program's there. */
static bool has_timer(void)
{
    return timer.pid && timer.pid == (uint32_t)SYS(getpid);
}

void timer_end_thread(void)
{
    if (has_timer())
        SYS(timer_delete, timer.id);
    timer.pid = 0;
    stack_t stack = {0};
    if (!timer.lent_stack || SYS(sigaltstack, NULL, &stack))
        return;
    if (stack.ss_sp == timer.lent_stack) {
        if (SYS(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL))
            return;
        machine_signal_stack = (struct span){0};
    }
    SYS(munmap, timer.lent_stack, LENT_STACK_BYTES);
    timer.lent_stack = NULL;
}

/* If the thread's first hook was in a signal handler, the handler's return has taken the lent stack away. */
void timer_attend(void)
{
    if (!has_timer())
        return;
    take_signal();
    provide_stack();
}

/* Some programs make a coroutine by returning from a handler on a new stack, and jump back into its frame
 * later. They are done with the stack long before a whole period is over. */
void timer_after_sigaltstack(stack_t *old, bool has_changed)
{
    if (old && timer.lent_stack && old->ss_sp == timer.lent_stack)
        *old = (stack_t){.ss_flags = SS_DISABLE};
    if (has_changed && has_timer())
        set_timer(provide_stack() ? period_ns() : 0);
}

/* glibc installs its handler as it starts the first thread. */
EXPORTED int pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*routine)(void *),
                            void *arg)
{
    static uintptr_t real;
    if (!real)
        real = linkage_find(linkage_next_provider(__func__), __func__);
    __typeof__(pthread_create) *create = (__typeof__(pthread_create) *)real;
    if (!has_signal)
        return create(thread, attr, routine, arg);
    int result = create(thread, attr, routine, arg);
    lock_take();
    take_signal();
    lock_release();
    return result;
}
