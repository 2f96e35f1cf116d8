#include "tests/scripted/kernel.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#include "format/windows.h"
#include "preload/arch/x86_64_machine.h"
#include "tests/scripted/sampling.h"
#include "tests/scripted/scheduler.h"

enum { TICKS_PER_NS = 2, NS_PER_US = 1000, NS_PER_S = 1000000000, START_UP_NS = 100000 };

/* What it costs to read the counter, as each hook does, and to call getrusage. Both are free by default. */
static uint64_t reading_ns, usage_ns;

static uint64_t setting(const char *name)
{
    const char *value = getenv(name);
    return value ? strtoul(value, NULL, 10) : 0;
}

static __attribute__((constructor)) void read_settings(void)
{
    reading_ns = setting("SCRIPTED_HOOK_NS");
    usage_ns = setting("SCRIPTED_USAGE_NS");
}

/* It gives the middle of the reading. Two readings then lie evenly around a clock's, and calibration is
 * exact. */
uint64_t scripted_ticks(void)
{
    scheduler_charge(reading_ns);
    sampling_fire_if_due();
    return scheduler_now_ns() * TICKS_PER_NS - reading_ns * TICKS_PER_NS / 2;
}

/* The real one, but always at the very start of a window, so that windows end at the same points of every
 * run. Processes still begin in their real order. */
static uint64_t time_of_day_ns(void)
{
    enum { SQUEEZE = 100000 };
    struct timespec time = {0};
    arch_syscall(SYS_clock_gettime, CLOCK_REALTIME, (long)&time, 0, 0, 0, 0);
    uint64_t ns = (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
    return ns - ns % DUMP_WINDOW_STEP_NS + ns % DUMP_WINDOW_STEP_NS / SQUEEZE;
}

static long read_clock(clockid_t clock, struct timespec *time)
{
    uint64_t ns = 0;
    if (clock == CLOCK_MONOTONIC) {
        ns = scheduler_now_ns();
    } else if (clock == CLOCK_PROCESS_CPUTIME_ID) {
        ns = scheduler_process_cpu_ns();
    } else if (clock == CLOCK_THREAD_CPUTIME_ID) {
        scheduler_check_slice();
        ns = scheduler_usage()->cpu_ns;
    } else if (clock == CLOCK_REALTIME) {
        ns = time_of_day_ns();
    } else {
        return arch_syscall(SYS_clock_gettime, clock, (long)time, 0, 0, 0, 0);
    }
    *time = (struct timespec){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S)};
    return 0;
}

static struct timeval timeval_of(uint64_t ns)
{
    return (struct timeval){(time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S / NS_PER_US)};
}

static long read_usage(struct rusage *into)
{
    scheduler_charge(usage_ns);
    const struct usage *usage = scheduler_usage();
    *into = (struct rusage){.ru_utime = timeval_of(usage->cpu_ns - usage->system_ns),
                            .ru_stime = timeval_of(usage->system_ns),
                            .ru_minflt = (long)usage->faults,
                            .ru_nvcsw = (long)usage->waits,
                            .ru_nivcsw = (long)usage->preemptions};
    return 0;
}

/* The library finds the counter's rate from the time that its own start takes, so the first file that it
 * opens takes some. All its other work is free, which keeps the figures exact however that work changes. */
static void open_file(void)
{
    static bool has_opened;
    if (!has_opened)
        scheduler_charge(START_UP_NS);
    has_opened = true;
}

long scripted_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_clock_gettime)
        return read_clock((clockid_t)a, (struct timespec *)b);
    if (number == SYS_getrusage && a == RUSAGE_THREAD)
        return read_usage((struct rusage *)b);
    if (number == SYS_clock_getres)
        return sampling_read_tick((struct timespec *)b);
    if (number == SYS_rt_sigaction)
        return sampling_set_action((int)a, (const struct kernel_action *)b, (struct kernel_action *)c);
    if (number == SYS_timer_create || number == SYS_timer_settime || number == SYS_timer_delete)
        return sampling_change_timer(number, a, b, c, d);
    if (number == SYS_openat)
        open_file();
    return arch_syscall(number, a, b, c, d, e, f);
}
