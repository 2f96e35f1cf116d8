#include "preload/features/events/pmu.h"

#include <linux/perf_event.h>
#include <sys/resource.h>

#include "preload/base/sys.h"

/* The kernel's table of descriptors grows to the highest, and every fork copies it. */
enum { GREATEST_FIRST_FD = 4096, LISTED_FDS = 8192 };

#define SOFTWARE(name)                                                                                       \
    {                                                                                                        \
        PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name                                                             \
    }
#define HARDWARE(name)                                                                                       \
    {                                                                                                        \
        PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name                                                             \
    }
#define LOADS(cache, result)                                                                                 \
    {                                                                                                        \
        PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_RESULT_##result << 16          \
    }

static const struct {
    uint32_t type, config;
} codes[DUMP_EVENT_KINDS] = {
    [DUMP_EVENT_CPU_MIGRATIONS] = SOFTWARE(CPU_MIGRATIONS),
    [DUMP_EVENT_CPU_CLOCK] = SOFTWARE(CPU_CLOCK),
    [DUMP_EVENT_CYCLES] = HARDWARE(CPU_CYCLES),
    [DUMP_EVENT_REF_CYCLES] = HARDWARE(REF_CPU_CYCLES),
    [DUMP_EVENT_INSTRUCTIONS] = HARDWARE(INSTRUCTIONS),
    [DUMP_EVENT_BRANCHES] = HARDWARE(BRANCH_INSTRUCTIONS),
    [DUMP_EVENT_BRANCH_MISSES] = HARDWARE(BRANCH_MISSES),
    [DUMP_EVENT_CACHE_REFERENCES] = HARDWARE(CACHE_REFERENCES),
    [DUMP_EVENT_CACHE_MISSES] = HARDWARE(CACHE_MISSES),
    [DUMP_EVENT_STALLED_FRONTEND] = HARDWARE(STALLED_CYCLES_FRONTEND),
    [DUMP_EVENT_STALLED_BACKEND] = HARDWARE(STALLED_CYCLES_BACKEND),
    [DUMP_EVENT_L1D_LOADS] = LOADS(L1D, ACCESS),
    [DUMP_EVENT_L1D_MISSES] = LOADS(L1D, MISS),
    [DUMP_EVENT_L1I_MISSES] = LOADS(L1I, MISS),
    [DUMP_EVENT_LLC_LOADS] = LOADS(LL, ACCESS),
    [DUMP_EVENT_LLC_MISSES] = LOADS(LL, MISS),
    [DUMP_EVENT_DTLB_MISSES] = LOADS(DTLB, MISS),
    [DUMP_EVENT_ITLB_MISSES] = LOADS(ITLB, MISS),
};

static _Thread_local struct {
    uint32_t count;
    int fds[DUMP_MOST_EVENTS];
    uint64_t ids[DUMP_MOST_EVENTS];
} group;

/* Of all threads' counters, by descriptor. */
static uint64_t listed_ids[LISTED_FDS];

static bool is_counter(int fd, uint64_t id)
{
    uint64_t found = 0;
    return !SYS(ioctl, fd, PERF_EVENT_IOC_ID, &found) && found == id;
}

static int move_high(int fd)
{

    long high = SYS(fcntl, fd, F_DUPFD_CLOEXEC, least(sys_limit(RLIMIT_NOFILE) / 4 * 3, GREATEST_FIRST_FD));
    SYS(close, fd);
    return (int)high;
}

/* Such a processor has a separate unit for each kind of core, and a counter that names none gets the first.
 */
static bool is_hybrid(void)
{
    return !SYS(access, "/sys/bus/event_source/devices/cpu_atom", F_OK);
}

int pmu_add(enum dump_event event)
{
    if (codes[event].type != PERF_TYPE_SOFTWARE && is_hybrid())
        return EXDEV;
    /* A thread migrates inside the kernel: without the privilege to count there, its counter stays at 0. */
    struct perf_event_attr attr = {.type = codes[event].type,
                                   .size = sizeof attr,
                                   .config = codes[event].config,
                                   .read_format = PERF_FORMAT_GROUP,
                                   .pinned = !group.count,
                                   .exclude_kernel = event != DUMP_EVENT_CPU_MIGRATIONS,
                                   .exclude_hv = 1};
    int fd = (int)SYS(perf_event_open, &attr, 0, -1, group.count ? group.fds[0] : -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0 || (fd = move_high(fd)) < 0)
        return -fd;
    SYS(ioctl, fd, PERF_EVENT_IOC_ID, &group.ids[group.count]);
    if (fd < LISTED_FDS)
        listed_ids[fd] = group.ids[group.count];
    group.fds[group.count++] = fd;
    /* A counter that joins a running group may not count until the group is next scheduled. */
    SYS(ioctl, group.fds[0], PERF_EVENT_IOC_DISABLE, PERF_IOC_FLAG_GROUP);
    SYS(ioctl, group.fds[0], PERF_EVENT_IOC_ENABLE, PERF_IOC_FLAG_GROUP);
    return 0;
}

bool pmu_read(uint64_t values[DUMP_MOST_EVENTS])
{
    uint64_t answer[1 + DUMP_MOST_EVENTS] = {0};
    if (!group.count)
        return true;
    if (!is_counter(group.fds[0], group.ids[0]) || SYS(read, group.fds[0], answer, sizeof answer) <= 0)
        return false;
    for (uint32_t i = 0; i < group.count; i++)
        values[i] = answer[1 + i];
    return answer[0] == group.count;
}

void pmu_close(void)
{
    for (; group.count; group.count--)
        if (is_counter(group.fds[group.count - 1], group.ids[group.count - 1]))
            SYS(close, group.fds[group.count - 1]);
}

void pmu_close_inherited(void)
{
    group.count = 0;
    for (int fd = 0; fd < LISTED_FDS; fd++) {
        if (!listed_ids[fd])
            continue;
        if (is_counter(fd, listed_ids[fd]))
            SYS(close, fd);
        listed_ids[fd] = 0;
    }
}
