#include "preload/base/clock.h"

#include "preload/base/files.h"
#include "preload/base/sandbox.h"
#include "preload/base/text.h"

enum { NS_PER_SECOND = 1000000000, READING_TRIES = 4 };

bool clock_is_monotonic;
bool clock_is_forbidden;

static clock_reader *read_clock;
static struct clock_reading origin;
static uint64_t counter_rate_q32;
static uint64_t measured_counts;
static bool is_rate_final;

void clock_start(clock_reader *vdso)
{
    read_clock = vdso;
    origin = clock_read_both();
}

uint64_t clock_ns(clockid_t clock)
{
    struct timespec time = {0};
    /* The vDSO makes a system call for the clocks that it cannot read, unseen by the check for a sandbox. */
    bool is_safe = !sandbox_is_on || clock == CLOCK_MONOTONIC || clock == CLOCK_REALTIME;
    if (!read_clock || !is_safe || read_clock(clock, &time))
        SYS(clock_gettime, clock, &time);
    return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}

/* The tightest of a few tries, as any one may be interrupted. */
struct clock_reading clock_read_both(void)
{
    struct clock_reading best = {0};
    uint64_t best_width = UINT64_MAX;
    for (int i = 0; i < READING_TRIES; i++) {
        uint64_t before = arch_ticks();
        uint64_t ns = clock_ns(CLOCK_MONOTONIC);
        uint64_t width = arch_ticks() - before;
        if (width <= best_width) {
            best_width = width;
            best = (struct clock_reading){before + width / 2, ns};
        }
    }
    return best;
}

/* Threads may race here: each stores a good rate. After a second it is good to 1e-7, and stays, so that
 * figures never fall between two readings of the dump. */
static uint64_t counter_rate(void)
{
    if (is_rate_final || arch_ticks() - origin.counter < 2 * measured_counts)
        return counter_rate_q32;
    struct clock_reading now = clock_read_both();
    measured_counts = now.counter - origin.counter;
    uint64_t rate = (uint64_t)(((unsigned __int128)(now.monotonic_ns - origin.monotonic_ns) << 32) /
                               greatest(measured_counts, 1));
    /* The two clocks disagree about a suspend of the machine: then the earlier rate is the true one. */
    uint64_t old = counter_rate_q32;
    if (!old || greatest(rate, old) - least(rate, old) < old / 100)
        counter_rate_q32 = rate;
    is_rate_final = now.monotonic_ns - origin.monotonic_ns >= NS_PER_SECOND;
    return counter_rate_q32;
}

uint64_t clock_rate_q32(void)
{
    return clock_is_monotonic ? UINT64_C(1) << 32 : counter_rate();
}

uint64_t clock_ticks_in(uint64_t ns)
{
    return clock_is_monotonic ? ns
                              : (uint64_t)(((unsigned __int128)ns << 32) / greatest(counter_rate_q32, 1));
}

uint64_t clock_ticks_of(uint64_t counts)
{
    return clock_is_monotonic ? (uint64_t)((unsigned __int128)counts * counter_rate() >> 32) : counts;
}

uint64_t clock_ticks_at(uint64_t counter)
{
    if (!clock_is_monotonic)
        return counter;
    struct clock_reading now = clock_read_both();
    return now.monotonic_ns - clock_ticks_of(now.counter - least(counter, now.counter));
}

bool clock_sources_have_counter(const char *sources)
{
    for (const char *at = sources; *at; at++) {
        const char *rest = at == sources || at[-1] == ' ' ? text_after(at, "tsc") : NULL;
        if (rest && (*rest == ' ' || *rest == '\n' || !*rest))
            return true;
    }
    return false;
}

/* The list, not the current source: virtual machines often prefer another although the counter is sound. */
static void check_sources(void *is_trusted)
{
    char sources[256];
    const char *list = "/sys/devices/system/clocksource/clocksource0/available_clocksource";
    *(bool *)is_trusted =
        files_read_text(list, sources, sizeof sources) <= 0 || clock_sources_have_counter(sources);
}

bool clock_counter_is_trusted(void)
{
    bool is_trusted = true;
    files_do(check_sources, &is_trusted);
    return is_trusted;
}

uint64_t clock_ns_in(uint64_t ticks)
{
    return (uint64_t)((unsigned __int128)ticks * clock_rate_q32() >> 32);
}

uint64_t clock_random(uint64_t end)
{
    static _Thread_local uint64_t seed;
    seed = (seed + arch_ticks()) * UINT64_C(6364136223846793005) + 1;
    return (uint64_t)((unsigned __int128)seed * end >> 64);
}
