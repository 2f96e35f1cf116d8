#include "preload/features/samples/timer.h"

#include "preload/arch/x86_64_signal.h"
#include "preload/base/complain.h"
#include "preload/base/mapping.h"
#include "preload/base/sandbox.h"
#include "preload/config/settings.h"
#include "preload/features/samples/samples.h"
#include "preload/stack/machine.h"

enum {
    SETXID_SIGNAL = 33,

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

static struct lock displaced_lock;
static struct arch_action displaced;
static bool has_signal;
static struct dump_sampling *sampling; /* NULL if the process takes no samples */

static void pass_on(int number, siginfo_t *info, void *context)
{
    lock_take(&displaced_lock);
    struct arch_action action = displaced;
    lock_release(&displaced_lock);
    critical_end();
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
    struct arch_action found = {0};
    if (!SYS(rt_sigaction, SETXID_SIGNAL, NULL, &found, sizeof own.mask) && found.handler == on_signal)
        return true;
    LOCK_SCOPE(&displaced_lock);
    found = own;
    has_signal = !SYS(rt_sigaction, SETXID_SIGNAL, &own, &found, sizeof own.mask);
    if (found.handler != on_signal)
        displaced = found;
    return has_signal;
}

/* The top is touched now, or the first signal's faults would count as the program's. */
static char *map_stack(void)
{
    char *stack =
        mapping_create(LENT_STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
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
    return greatest(NS_PER_S / settings.sample_hz, tick_ns());
}

/* A `first_ns` of 0 stops it. */
static void set_timer(uint64_t first_ns)
{
    struct itimerspec times = {timespec_of(period_ns()), timespec_of(first_ns)};
    SYS(timer_settime, timer.id, 0, &times, NULL);
}

/* A handler returns by a system call that the library cannot leave out. */
static bool can_return(void)
{
    return sandbox_allows(SYS_rt_sigreturn, (const long[6]){0});
}

static int create_timer(void)
{
    struct sigevent event = {
        .sigev_value.sival_ptr = &displaced, .sigev_signo = SETXID_SIGNAL, .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = (pid_t)SYS(gettid);
    return can_return() && take_signal() ? (int)-SYS(timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer.id)
                                         : EPERM;
}

static void start_process(void)
{
    sampling = settings.sample_hz ? samples_start(settings.sample_hz, period_ns()) : NULL;
}

static void start_thread(struct recorder *recorder)
{
    (void)recorder;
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

static void end_thread(void)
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
    mapping_destroy(timer.lent_stack, LENT_STACK_BYTES);
    timer.lent_stack = NULL;
}

/* If the thread's first hook was in a signal handler, the handler's return has taken the lent stack away. */
static void attend(void)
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

void timer_before_sandbox(const struct sock_fprog *filter)
{
    if (!has_timer() || sandbox_filter_allows(filter, SYS_rt_sigreturn))
        return;
    sampling->timer_errno = EPERM;
    end_thread();
}

void timer_after_pthread_create(void)
{
    if (has_signal)
        take_signal();
}

const struct feature samples_feature = {.dump_opened = start_process,
                                        .thread_started = start_thread,
                                        .thread_ended = end_thread,
                                        .periodic = attend};
