/* The process's clock: the time-stamp counter, or CLOCK_MONOTONIC where that cannot be trusted. */
#ifndef CYGPROF_BASE_CLOCK_H
#define CYGPROF_BASE_CLOCK_H

#include <time.h>

#include "preload/base/sys.h"

/* Both clocks at one instant. */
struct clock_reading {
    uint64_t counter;
    uint64_t monotonic_ns;
};

typedef int clock_reader(clockid_t clock, struct timespec *time);

/* Set at most once, before any time is recorded. */
extern INTERNAL bool clock_is_monotonic;

/* Set once the program has had the kernel kill it for reading the counter. Nothing is recorded from then on.
 */
extern INTERNAL bool clock_is_forbidden;

/* Starts the calibration. `vdso` is the kernel's own clock_gettime, or NULL. */
void clock_start(clock_reader *vdso);
uint64_t clock_ns(clockid_t clock);
struct clock_reading clock_read_both(void);
/* The clock's value when the counter was `counter`, which must be recent. */
uint64_t clock_ticks_at(uint64_t counter);

/* Nanoseconds per tick, times 2^32. It is measured over all the time since clock_start, so it never has to
 * wait: the library's own start takes long enough for 0.1%. Cheap when no refinement is due. */
uint64_t clock_rate_q32(void);

/* The ticks in so many nanoseconds, and in so many steps of the counter. */
uint64_t clock_ticks_in(uint64_t ns);
uint64_t clock_ticks_of(uint64_t counts);

/* The nanoseconds in so many ticks. */
uint64_t clock_ns_in(uint64_t ticks);

/* A number below `end` that no program can be in step with. */
uint64_t clock_random(uint64_t end);

/* Whether the kernel's list of usable clock sources has the counter. */
bool clock_sources_have_counter(const char *sources);
bool clock_counter_is_trusted(void);

static inline uint64_t clock_ticks(void)
{
    return clock_is_forbidden ? 0 : clock_is_monotonic ? clock_ns(CLOCK_MONOTONIC) : arch_ticks();
}

#endif
