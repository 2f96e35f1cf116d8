#include "preload/core/sampler.h"

#include <sys/resource.h>
#include <sys/single_threaded.h>
#include <sys/utsname.h>

#include "format/percent.h"
#include "preload/arch/x86_64_signal.h"
#include "preload/base/complain.h"
#include "preload/base/mapping.h"
#include "preload/base/sandbox.h"
#include "preload/base/text.h"
#include "preload/config/settings.h"
#include "preload/core/gate.h"
#include "preload/core/process.h"
#include "preload/core/ticks.h"
#include "preload/stack/machine.h"

enum {
    SETXID_SIGNAL = 33,
    NS_PER_S = 1000000000,
    USUAL_PERIOD_NS = 4000000,
    /* With no budget, samples only measure the hooks. So many tell that well enough, and later ones are so
       much rarer. */
    FIRST_TICKS = 256,
    LATER_FACTOR = 10,
    /* Under a budget, a sample may take this long, and all of them a quarter of the budget. */
    SAMPLE_NS = 12000,
    BUDGET_DIVISOR = 4,
    /* The program's own handlers get the lent stack too, if they ask for an alternate one. */
    LENT_STACK_BYTES = 256 << 10,
    /* Room for the kernel's frame with the widest vectors, and for the handler up to its change of stack. */
    LEAST_STACK_BYTES = 6 << 10,
    /* A stack of this size has that much to spare under the program's own handler. */
    ROOMY_STACK_BYTES = 32 << 10,
    MOST_TIMERS = 32768,
    /* Unasked, the timers take no more than this part of `ulimit -i`. */
    LIMIT_DIVISOR = 4,
};

static _Thread_local struct {
    uint32_t generation; /* of the process in which the thread has tried to get a timer, or 0 */
    int *slot;           /* in `timers`, or NULL */
    int id;
    uint64_t period_ns; /* 0 while it is stopped */
    bool is_counted;    /* as a thread with no samples */
    char *lent_stack;
} timer;

/* Each timer's id plus one, so that any thread can delete them all. */
static struct {
    uint32_t end;
    int slots[MOST_TIMERS];
} timers;

int sampler_errno;

static struct lock displaced_lock;
static struct arch_action displaced;
static bool has_signal;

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

static void adjust(void);

static void on_signal(int number, siginfo_t *info, void *context)
{
    uint64_t interrupted_pause = pause_since_ticks;
    pause_since_ticks = 0;
    if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &displaced) {
        pass_on(number, info, context);
    } else if (gate_is_sound() && timer.period_ns && !critical_is_open()) {
        bool was_pausing = interrupted_pause || critical_is_ending();
        /* This also lets SIGBUS in, should the dump have been truncated. */
        critical_begin();
        ticks_take(context, (1 + (uint64_t)info->si_overrun) * timer.period_ns, was_pausing);
        adjust();
        critical_end();
    }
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
    char *stack = mapping_create_zeros(LENT_STACK_BYTES);
    if (stack) {
        SYS(mprotect, stack, ARCH_PAGE_BYTES, PROT_NONE);
        __builtin_memset(stack + LENT_STACK_BYTES - LEAST_STACK_BYTES, 0, LEAST_STACK_BYTES);
    }
    return stack;
}

/* A stack among a function's variables may stay installed after that has returned. */
static bool is_fit(const stack_t *stack)
{
    const struct recorder *recorder = gate_thread.recorder;
    if (settings.sample_hz)
        return stack->ss_size >= LEAST_STACK_BYTES;
    return stack->ss_size >= ROOMY_STACK_BYTES &&
           (stack->ss_sp == timer.lent_stack ||
            (recorder && !span_has(recorder->native, (uintptr_t)stack->ss_sp)));
}

/* Returns whether the thread then has a stack that can take the signal. */
static bool provide_stack(void)
{
    stack_t stack = {0};
    SYS(sigaltstack, NULL, &stack);
    if (!(stack.ss_flags & SS_DISABLE))
        return is_fit(&stack);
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

static uint64_t kernel_tick_ns(void)
{
    static uint64_t known_ns;
    struct timespec tick = {0};
    if (!known_ns && !SYS(clock_getres, CLOCK_MONOTONIC_COARSE, &tick))
        known_ns = (uint64_t)tick.tv_nsec;
    return known_ns;
}

/* The kernel looks at a timer only at its ticks. */
uint64_t sampler_asked_period_ns(void)
{
    static uint64_t period_ns;
    if (!period_ns && settings.sample_hz)
        period_ns = greatest(NS_PER_S / settings.sample_hz, kernel_tick_ns());
    return period_ns;
}

/* 0 for none. */
static uint64_t full_period_ns(void)
{
    if (settings.sample_hz || !settings.may_sample)
        return settings.sample_hz ? sampler_asked_period_ns() : 0;
    uint64_t affordable_ns =
        settings.budget_ppm ? (uint64_t)SAMPLE_NS * BUDGET_DIVISOR * 100 * PERCENT_PPM / settings.budget_ppm
                            : 0;
    return greatest(greatest(USUAL_PERIOD_NS, kernel_tick_ns()),
                    least(affordable_ns, LATER_FACTOR * USUAL_PERIOD_NS));
}

static uint64_t wanted_period_ns(void)
{
    bool is_measured = ticks_taken >= FIRST_TICKS && !settings.sample_hz && !settings.budget_ppm &&
                       !(store_header.control.epoch & DUMP_EPOCH_PAUSED);
    return full_period_ns() * (is_measured ? LATER_FACTOR : 1);
}

/* A forked child has the thread's variables but not its timer, whose id may be one of the program's there. */
static bool has_timer(void)
{
    return timer.slot && timer.generation == identity_generation() && *timer.slot == timer.id + 1;
}

/* A `first_ns` of 0 stops it. */
static void set_timer(uint64_t first_ns)
{
    timer.period_ns = first_ns ? wanted_period_ns() : 0;
    struct itimerspec times = {timespec_of(timer.period_ns), timespec_of(timer.period_ns ? first_ns : 0)};
    SYS(timer_settime, timer.id, 0, &times, NULL);
}

static void adjust(void)
{
    if (timer.period_ns && timer.period_ns != wanted_period_ns() && has_timer())
        set_timer(wanted_period_ns());
}

/* Before Linux 5.10, a timer of CPU time can fire inside a system call. */
static bool kernel_defers_timers(void)
{
    static struct utsname system;
    if (!system.release[0])
        SYS(uname, &system);
    const char *release = system.release;
    uint64_t major = text_read_number(&release, 10);
    release += *release == '.';
    return major > 5 || (major == 5 && text_read_number(&release, 10) >= 10);
}

static int *claim_slot(void)
{
    uint64_t most =
        least(MOST_TIMERS, settings.sample_hz ? MOST_TIMERS : sys_limit(RLIMIT_SIGPENDING) / LIMIT_DIVISOR);
    for (uint32_t at = 0; at < most; at++) {
        if (timers.slots[at] || !REPLACE(&timers.slots[at], &(int){0}, -1))
            continue;
        for (uint32_t end = timers.end; end <= at && !REPLACE(&timers.end, &end, at + 1);)
            ;
        return &timers.slots[at];
    }
    return NULL;
}

/* A handler returns by a system call that the library cannot leave out. */
static int create_timer(void)
{
    struct sigevent event = {
        .sigev_value.sival_ptr = &displaced, .sigev_signo = SETXID_SIGNAL, .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = (pid_t)SYS(gettid);
    if (!sandbox_allows(SYS_rt_sigreturn, (const long[6]){0}) ||
        (!settings.sample_hz && !kernel_defers_timers()) || !take_signal())
        return EPERM;
    if (!(timer.slot = claim_slot()))
        return EAGAIN;
    int error = (int)-SYS(timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer.id);
    __atomic_store_n(timer.slot, error ? 0 : timer.id + 1, __ATOMIC_RELEASE);
    timer.slot = error ? NULL : timer.slot;
    return error;
}

static void count_if_unsampled(void)
{
    if (timer.period_ns || timer.is_counted || !settings.budget_ppm)
        return;
    timer.is_counted = true;
    store_count_caveat(DUMP_CAVEAT_UNSAMPLED, 1);
}

bool sampler_start_thread(void)
{
    if (!full_period_ns())
        return false;
    if (timer.generation != identity_generation()) {
        timer = (__typeof__(timer)){.generation = identity_generation(), .lent_stack = timer.lent_stack};
        int error = create_timer();
        if (error && settings.sample_hz && !sampler_errno)
            COMPLAIN("CYGPROF_SAMPLE cannot give a thread a timer: ", complain_cause(error),
                     ". Such threads are not sampled.");
        sampler_errno = error && settings.sample_hz ? error : sampler_errno;
    }
    /* If the thread's first hook was in a signal handler, the handler's return has taken the lent stack away.
     */
    if (has_timer() && take_signal() && provide_stack() && !timer.period_ns) {
        /* With this start, a thread that lives for less than a period has its fair chance of a sample. */
        uint64_t first_ns = clock_random(wanted_period_ns());
        set_timer(first_ns > kernel_tick_ns() ? first_ns - kernel_tick_ns() : 1);
    }
    adjust();
    count_if_unsampled();
    return has_timer() && timer.period_ns;
}

/* With no budget, a thread that hardly runs is not worth a timer and a stack. */
static void attend(void)
{
    bool is_wanted = timer.generation == identity_generation() || settings.sample_hz || settings.budget_ppm ||
                     store_header.retired_functions;
    if (is_wanted || (settings.may_sample && clock_ns(CLOCK_THREAD_CPUTIME_ID) >= USUAL_PERIOD_NS))
        sampler_start_thread();
}

static void start_thread(struct recorder *recorder)
{
    (void)recorder;
    /* Later it might be anonymous, and a sample would write to it while this thread tests the memory. */
    if (__libc_single_threaded && settings.may_sample && !timer.lent_stack)
        timer.lent_stack = map_stack();
    if (settings.sample_hz || settings.budget_ppm || *settings.skip)
        sampler_start_thread();
}

static void end_thread(void)
{
    if (has_timer() && REPLACE(timer.slot, &(int){timer.id + 1}, 0))
        SYS(timer_delete, timer.id);
    timer.generation = identity_generation();
    timer.slot = NULL;
    timer.is_counted = true;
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

static void after_fork(void)
{
    __builtin_memset(timers.slots, 0, timers.end * sizeof *timers.slots);
    timers.end = 0;
    ticks_taken = 0;
}

static void publish_period(void)
{
    store_header.sample_period_ns = full_period_ns() ? full_period_ns() : store_header.sample_period_ns;
}

/* Some programs make a coroutine by returning from a handler on a new stack, and jump back into its frame
 * later. They are done with the stack long before a whole period is over. */
void sampler_after_sigaltstack(stack_t *old, bool has_changed)
{
    if (old && timer.lent_stack && old->ss_sp == timer.lent_stack)
        *old = (stack_t){.ss_flags = SS_DISABLE};
    if (has_changed && has_timer())
        set_timer(provide_stack() ? wanted_period_ns() : 0);
}

/* The filter may be for all threads. */
void sampler_before_sandbox(const struct sock_fprog *filter)
{
    if (sandbox_filter_allows(filter, SYS_rt_sigreturn) || !store_is_own() || process_is_vfork_child())
        return;
    for (uint32_t at = 0; at < timers.end; at++) {
        int held = __atomic_exchange_n(&timers.slots[at], 0, __ATOMIC_ACQ_REL);
        if (held > 0)
            SYS(timer_delete, held - 1);
        if (held > 0 && settings.budget_ppm)
            store_count_caveat(DUMP_CAVEAT_UNSAMPLED, 1);
    }
    sampler_errno = settings.sample_hz ? EPERM : 0;
    end_thread();
    FEATURES_TELL(periodic);
}

void sampler_after_pthread_create(void)
{
    if (has_signal)
        take_signal();
}

const struct feature sampler_feature = {.settings_changed = publish_period,
                                        .forked = after_fork,
                                        .thread_started = start_thread,
                                        .thread_ended = end_thread,
                                        .periodic = attend};
