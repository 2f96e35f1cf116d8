/* When some calls ended: see format/windows.h. It is a GArray of struct window in order of time, or NULL. All
 * have one width. Calls that are in none were not followed. */
#ifndef CYGPROF_MODEL_WINDOWS_H
#define CYGPROF_MODEL_WINDOWS_H

#include "format/windows.h"
#include "symbolizer/base/arrays.h"
#include "symbolizer/model/histogram.h"

struct window {
    uint64_t step; /* its first */
    uint32_t power;
    struct histogram histogram;
};

/* Past any time that a clock can show. */
enum { WINDOWS_MOST_POWER = 36 };

static inline bool window_is_valid(const struct window *window)
{
    return window->step && window->step >> WINDOWS_MOST_POWER == 0 && window->power <= WINDOWS_MOST_POWER;
}

static inline uint64_t window_start_unix_ns(const struct window *window)
{
    return window->step * DUMP_WINDOW_STEP_NS;
}

static inline double window_ns(const struct window *window)
{
    return (double)(UINT64_C(1) << window->power) * DUMP_WINDOW_STEP_NS;
}

/* `window` may give any of its steps. The windows widen to fit it, and so that they stay few. */
void windows_add(GArray **windows, const struct window *window);
void windows_merge(GArray **into, const GArray *from);
void windows_widen(GArray **windows, unsigned power);
/* For two readings of one dump, each with the length of a tick at that time. */
void windows_subtract(GArray **later, double tick_ns, const GArray *earlier, double earlier_tick_ns);

void window_clear(void *window);

#endif
