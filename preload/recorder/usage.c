#include "preload/recorder/usage.h"

#include <sys/resource.h>

#include "preload/base/critical.h"
#include "preload/recorder/recorder.h"
#include "preload/store/store.h"

enum {
    /* Asking takes about a microsecond. */
    LEAST_LONG_GAP_NS = 10000,
    GREATEST_LONG_GAP_NS = 200000,
    /* How long the scheduler keeps a thread waiting, unless the thread has found it to be longer. */
    USUAL_PREEMPTION_NS = 4000000,
    /* A pause this long may have had faults or switches. */
    LONG_PAUSE_NS = 20000,
    /* While a thread makes no switch, its CPU clock is read only this often, to find what the host has taken.
     */
    CPU_CLOCK_WAIT_NS = 5000000,
    LEAST_FAULT_NS = 100,
    LEAST_FILE_FAULT_NS = 400,
    PAGES_PER_HOOK = 6,
    /* With no switch, this part of a gap may be interrupts and the clocks' disagreement; more is the host's.
     */
    NOISE_DIVISOR = 16,
};

struct reading {
    uint64_t ticks; /* when cpu_ns was read; 0 if there is no reading */
    uint64_t cpu_ns;
    uint64_t system_ns;
    uint64_t waits;
    uint64_t preemptions;
    uint64_t faults;
    /* Gaps that were estimated have moved the reading, so a difference from it may be their error. */
    bool is_moved;
    uint64_t assumed_waits; /* among `waits` */
};

/* Shared by a thread's recorders, so that a handler's wait is not also the interrupted call's. */
static _Thread_local struct reading latest;
static _Thread_local uint64_t long_gap_ticks;
static _Thread_local uint64_t preemption_ticks; /* a moving mean */
static _Thread_local struct dump_usage taken;

uint64_t usage_long_gap_ticks(void)
{
    return long_gap_ticks;
}

static void set_long_gap(uint64_t ticks)
{
    long_gap_ticks =
        least(greatest(ticks, clock_ticks_in(LEAST_LONG_GAP_NS)), clock_ticks_in(GREATEST_LONG_GAP_NS));
}

/* Reading the CPU clock is the kernel's chance to end a time slice early, so it is left alone while there has
 * been no switch. It comes last, so that the next reading finds both such a switch and its time. */
static struct reading read_after(struct reading before)
{
    struct rusage used = {0};
    long error = SYS(getrusage, RUSAGE_THREAD, &used);
    struct reading now = {
        .ticks = clock_ticks(),
        .system_ns = (uint64_t)used.ru_stime.tv_sec * 1000000000 + (uint64_t)used.ru_stime.tv_usec * 1000,
        .waits = (uint64_t)used.ru_nvcsw,
        .preemptions = (uint64_t)used.ru_nivcsw,
        .faults = (uint64_t)(used.ru_minflt + used.ru_majflt),
    };
    bool has_run_on = before.ticks && now.waits == before.waits && now.preemptions == before.preemptions &&
                      now.ticks - before.ticks < clock_ticks_in(CPU_CLOCK_WAIT_NS);
    now.ticks = has_run_on ? before.ticks : now.ticks;
    now.cpu_ns = has_run_on ? before.cpu_ns : clock_ns(CLOCK_THREAD_CPUTIME_ID);
    /* A failure gives zero, but so may a new thread on a virtual machine. */
    if (!error && (now.cpu_ns || !SYS(clock_gettime, CLOCK_THREAD_CPUTIME_ID, &(struct timespec){0})))
        return now;
    store_flag(DUMP_HEADER_NO_USAGE);
    long_gap_ticks = INT64_MAX;
    return (struct reading){0};
}

/* Returns the reading that this one replaces. */
static struct reading read_next(void)
{
    struct reading before = latest;
    set_long_gap(long_gap_ticks);
    latest = read_after(before);
    return before;
}

void usage_start(void)
{
    latest.ticks = 0;
    read_next();
}

/* The part of `off_ticks` that is surely in the gap: each of the other switches may have been a short wait in
 * the `rest_ticks` before it. */
static uint64_t part_in_gap(uint64_t off_ticks, uint64_t gap_ticks, uint64_t rest_ticks, uint64_t switches)
{
    uint64_t others = switches - (switches && off_ticks >= gap_ticks / 2);
    return least(excess(off_ticks, least(rest_ticks, others * long_gap_ticks)), gap_ticks);
}

/* Where a thread has both blocked and been preempted, the kernel does not say for how long each. */
static uint64_t preempted_part(uint64_t off_ticks, uint64_t switches, uint64_t preemptions)
{
    if (switches > preemptions)
        return preemptions *
               least(off_ticks / switches, greatest(preemption_ticks, clock_ticks_in(USUAL_PREEMPTION_NS)));
    if (preemptions && off_ticks)
        preemption_ticks = (3 * preemption_ticks + off_ticks / preemptions) / 4;
    return off_ticks;
}

static void adapt(uint64_t waits, uint64_t blocked_ticks, uint64_t missed_ticks)
{
    if (waits && missed_ticks >= clock_ticks_in(LEAST_LONG_GAP_NS))
        set_long_gap(long_gap_ticks / 4);
    else if (waits && blocked_ticks)
        set_long_gap(least(long_gap_ticks, blocked_ticks / 2));
    else
        set_long_gap(long_gap_ticks + long_gap_ticks / 8);
}

static struct dump_usage take(struct dump_usage usage)
{
    usage_add(&taken, &usage);

    return usage;
}

/* Between `before` and the latest reading. */
static uint64_t off_ticks_after(const struct reading *before)
{
    return excess(excess(latest.ticks, before->ticks), clock_ticks_in(latest.cpu_ns - before->cpu_ns));
}

/* Returns how many times the dump has been found written back. The probe's own fault is left out of the next
 * reading.
 */
static uint32_t count_writebacks(void)
{
    static uint32_t count;
    struct rusage used = {0};
    store_touch_canary();
    if (SYS(getrusage, RUSAGE_THREAD, &used) || (uint64_t)(used.ru_minflt + used.ru_majflt) == latest.faults)
        return __atomic_load_n(&count, __ATOMIC_RELAXED);
    latest.faults = (uint64_t)(used.ru_minflt + used.ru_majflt);
    return __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
}

/* After a writeback, each page of the dump faults once more, in whichever hook next writes to it. The kernel
 * does not say whose a fault was. So as many as can have been the dump's are taken to be, which keeps the
 * rest a lower bound. `hook_ticks` is the time in which there were hooks. */
static uint64_t dump_faults_among(uint64_t faults, uint64_t hook_ticks, uint64_t dump_bytes)
{
    static _Thread_local uint32_t known_writebacks;
    static _Thread_local uint64_t clean_pages;
    uint32_t writebacks = faults && store_is_open() ? count_writebacks() : known_writebacks;
    if (writebacks != known_writebacks)
        clean_pages = dump_bytes / ARCH_PAGE_BYTES * 3 / 2 + 2 * PAGES_PER_HOOK;
    known_writebacks = writebacks;
    faults =
        least(least(faults, clean_pages), PAGES_PER_HOOK + hook_ticks / clock_ticks_in(LEAST_FILE_FAULT_NS));
    clean_pages -= faults;
    return faults;
}

/* The kernel counts a thread's waits, and does not say where each was. If there were fewer than have been
 * assumed, it is an assumption that was wrong, and not a gap that ends in one of libc's waits. */
static uint64_t waits_after(const struct reading *before, const struct wait *wait)
{
    uint64_t all = excess(latest.waits, before->waits - before->assumed_waits);
    return greatest(excess(all, before->assumed_waits), wait && all);
}

struct dump_usage usage_take(uint64_t gap_ticks, const struct wait *wait, uint64_t dump_bytes)
{
    pause_begin();
    struct reading before = read_next();
    /* A child of vfork borrows its parent's variables. */
    if (!before.ticks || !latest.ticks || latest.cpu_ns < before.cpu_ns)
        return (struct dump_usage){0};
    uint64_t waits = waits_after(&before, wait);
    uint64_t preemptions = excess(latest.preemptions, before.preemptions);
    uint64_t switches = waits + preemptions;
    /* The pause is taken to have been on the CPU, which keeps the result a lower bound. */
    uint64_t span_ticks = excess(pause_since_ticks, before.ticks);
    uint64_t all_off_ticks =
        latest.ticks == before.ticks ? 0 : excess(span_ticks, clock_ticks_in(latest.cpu_ns - before.cpu_ns));
    uint64_t ticks = gap_ticks ? gap_ticks : span_ticks;
    uint64_t off_ticks = part_in_gap(all_off_ticks, ticks, excess(span_ticks, ticks), switches);
    if (!switches && (before.is_moved || off_ticks < greatest(long_gap_ticks, ticks / NOISE_DIVISOR)))
        off_ticks = 0;

    bool does_little_but_wait = wait && wait->fd < 0 && wait->kind != DUMP_WAIT_TRANSFER;
    uint64_t sure_ticks = waits && does_little_but_wait ? least(all_off_ticks, least(wait->ticks, ticks)) : 0;
    off_ticks = greatest(off_ticks, sure_ticks);
    struct dump_usage usage = {
        .preempted_ticks = least(preempted_part(off_ticks, switches, preemptions), off_ticks - sure_ticks)};
    usage.blocked_ticks = off_ticks - usage.preempted_ticks;
    usage.system_ticks = least(clock_ticks_in(excess(latest.system_ns, before.system_ns)), ticks - off_ticks);
    uint64_t faults = excess(latest.faults, before.faults);
    faults -= dump_faults_among(faults, excess(span_ticks, gap_ticks), dump_bytes);
    usage.faults = least(faults, ticks / clock_ticks_in(LEAST_FAULT_NS));
    adapt(waits, usage.blocked_ticks, all_off_ticks - (gap_ticks ? off_ticks : 0));
    return take(usage);
}

struct dump_usage usage_assume(struct dump_usage usage)
{
    latest.ticks += latest.ticks ? usage.blocked_ticks + usage.preempted_ticks : 0;
    latest.is_moved |= usage.blocked_ticks || usage.preempted_ticks;
    latest.waits += usage.blocked_ticks != 0;
    latest.assumed_waits += usage.blocked_ticks != 0;
    latest.preemptions += usage.preempted_ticks != 0;
    return take(usage);
}

uint64_t usage_take_aftermath(void)
{
    uint64_t since_ticks = __atomic_load_n(&pause_since_ticks, __ATOMIC_RELAXED);
    if (!since_ticks || latest.ticks < since_ticks ||
        clock_ticks() - latest.ticks < clock_ticks_in(LONG_PAUSE_NS))
        return 0;
    struct reading before = read_next();
    uint64_t ticks =
        latest.waits == before.waits && latest.cpu_ns >= before.cpu_ns ? off_ticks_after(&before) : 0;
    if (!arch_replace(&pause_since_ticks, since_ticks, since_ticks + ticks))
        return 0;
    return take((struct dump_usage){.preempted_ticks = ticks}).preempted_ticks;
}

/* Being preempted is the program's lot, wherever it happens. That time stays on the thread's clock and in the
 * difference to the next reading, so the next hook finds it as a long gap. */
struct usage_pause usage_end_pause(uint64_t since_ticks)
{
    uint64_t ticks = clock_ticks() - since_ticks;
    if (!pause_has_faults && (int64_t)ticks < (int64_t)clock_ticks_in(LONG_PAUSE_NS))
        return (struct usage_pause){ticks, ticks};
    pause_has_faults = false;
    struct reading before = read_next();
    if (!before.ticks || latest.ticks <= before.ticks || latest.cpu_ns < before.cpu_ns) {
        ticks = clock_ticks() - since_ticks;
        return (struct usage_pause){ticks, ticks};
    }
    ticks = excess(latest.ticks, since_ticks);
    uint64_t off_ticks = least(off_ticks_after(&before), ticks);
    if (latest.waits != before.waits)
        return (struct usage_pause){ticks, ticks - off_ticks};
    latest.ticks -= off_ticks;
    latest.preemptions = before.preemptions;
    return (struct usage_pause){ticks - off_ticks, ticks - off_ticks};
}

struct dump_usage usage_since(const struct dump_usage *earlier)
{
    return (struct dump_usage){.blocked_ticks = taken.blocked_ticks - earlier->blocked_ticks,
                               .preempted_ticks = taken.preempted_ticks - earlier->preempted_ticks,
                               .system_ticks = taken.system_ticks - earlier->system_ticks,
                               .faults = taken.faults - earlier->faults};
}

void usage_add(struct dump_usage *into, const struct dump_usage *from)
{
    into->blocked_ticks += from->blocked_ticks;
    into->event_ticks += from->event_ticks;
    into->preempted_ticks += from->preempted_ticks;
    into->system_ticks += from->system_ticks;
    into->faults += from->faults;
}
