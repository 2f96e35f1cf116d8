/* The records of CYGPROF_EVENTS. */
#ifndef CYGPROF_FORMAT_PERF_H
#define CYGPROF_FORMAT_PERF_H

#include "format/dump.h"

/* An event's number is its place in this list, so new ones go at the end. Each has perf's name, and the key
 * that it has in reports. */
/* clang-format off */
#define DUMP_EVENTS(each) \
    each(PAGE_FAULTS, "page-faults", "page_faults") \
    each(MINOR_FAULTS, "minor-faults", "minor_faults") \
    each(MAJOR_FAULTS, "major-faults", "major_faults") \
    each(CONTEXT_SWITCHES, "context-switches", "context_switches") \
    each(CPU_MIGRATIONS, "cpu-migrations", "cpu_migrations") \
    each(TASK_CLOCK, "task-clock", "task_clock_ns") \
    each(CPU_CLOCK, "cpu-clock", "cpu_clock_ns") \
    each(CYCLES, "cycles", "cycles") \
    each(REF_CYCLES, "ref-cycles", "ref_cycles") \
    each(INSTRUCTIONS, "instructions", "instructions") \
    each(BRANCHES, "branches", "branches") \
    each(BRANCH_MISSES, "branch-misses", "branch_misses") \
    each(CACHE_REFERENCES, "cache-references", "cache_references") \
    each(CACHE_MISSES, "cache-misses", "cache_misses") \
    each(STALLED_FRONTEND, "stalled-cycles-frontend", "stalled_cycles_frontend") \
    each(STALLED_BACKEND, "stalled-cycles-backend", "stalled_cycles_backend") \
    each(L1D_LOADS, "L1-dcache-loads", "l1_dcache_loads") \
    each(L1D_MISSES, "L1-dcache-load-misses", "l1_dcache_load_misses") \
    each(L1I_MISSES, "L1-icache-load-misses", "l1_icache_load_misses") \
    each(LLC_LOADS, "LLC-loads", "llc_loads") \
    each(LLC_MISSES, "LLC-load-misses", "llc_load_misses") \
    each(DTLB_MISSES, "dTLB-load-misses", "dtlb_load_misses") \
    each(ITLB_MISSES, "iTLB-load-misses", "itlb_load_misses")
/* clang-format on */

#define DUMP_EVENT_ID(id, name, key) DUMP_EVENT_##id,
enum dump_event { DUMP_EVENTS(DUMP_EVENT_ID) DUMP_EVENT_KINDS };

static inline const char *dump_event_name(enum dump_event event)
{
#define DUMP_EVENT_NAME(id, name, key) name,
    static const char *const names[] = {DUMP_EVENTS(DUMP_EVENT_NAME)};
    return names[event];
}

/* Such an event counts nanoseconds. */
#define DUMP_EVENT_IS_CLOCK(event) ((event) == DUMP_EVENT_TASK_CLOCK || (event) == DUMP_EVENT_CPU_CLOCK)

enum { DUMP_MOST_EVENTS = 8 };

struct dump_event_choice {
    uint32_t event; /* enum dump_event */
    int32_t error;  /* why the process has no such counter, or 0 */
    uint64_t gaps;  /* stretches between two hooks that went uncounted */
};

/* The header's `events`. */
struct dump_events {
    uint32_t count;
    uint32_t reserved;
    struct dump_event_choice choices[DUMP_MOST_EVENTS];
};

/* The annex: what was counted during a node's self time, up to the thread's last hook. A node has none while
 * all would be 0. */
struct dump_event_counts {
    struct dump_annex annex;
    uint64_t counts[DUMP_MOST_EVENTS]; /* in the order of the choices */
};

_Static_assert(sizeof(struct dump_events) == 136, "dump layout");
_Static_assert(sizeof(struct dump_event_counts) == 72, "dump layout");

#endif
