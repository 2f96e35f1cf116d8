#include "preload/process/process.h"

#include <pthread.h>
#include <sys/utsname.h>

#include "preload/api/zones.h"
#include "preload/base/clock.h"
#include "preload/base/complain.h"
#include "preload/base/memory.h"
#include "preload/base/text.h"
#include "preload/capture/capture.h"
#include "preload/events.h"
#include "preload/interpose.h"
#include "preload/patch/budget.h"
#include "preload/process/launch.h"
#include "preload/process/settings.h"
#include "preload/process/threads.h"
#include "preload/sites/functions.h"
#include "preload/sites/linkage.h"
#include "preload/sites/modules.h"
#include "preload/stack/parked.h"
#include "preload/stats/durations.h"
#include "preload/store/store.h"

enum { LONGEST_WAIT_NS = 1000000000 };

static bool started;
static bool exiting;
static uint32_t generation;    /* how many of this process and its ancestors have tried to record */
static uint64_t birth_counter; /* when this process began, or 0 if it was forked unseen */
static uint32_t birth_parent;
static uint64_t
    uncounted_cpu_ns; /* used while paused, before a clear, or by earlier programs under this pid */
static struct {
    uint32_t stops;
    uint32_t clears;
} noted;

/* What a forked child takes over from its parent's header. */
static struct {
    bool is_paused;
    uint32_t stops;
    uint32_t call_cost_q8;
    uint32_t inside_cost_q8;
    uint32_t retired_functions;
    int32_t patch_errno;
} heritage;

static uint64_t identity_of(uint32_t number)
{
    return UINT64_C(1) << 63 | (uint64_t)number << 32;
}

bool process_is_loaded(void)
{
    static void *volatile relocated = (void *)&relocated;
    static _Thread_local volatile bool has_thread_locals = true;
    if (relocated != (void *)&relocated)
        return false;
    IN_ORDER();
    return has_thread_locals;
}

/* `own_gates` of this thread's gates are taken by the caller; any more, by hooks that a handler interrupted.
 */
static void leave_parents_dump(uint32_t parents_generation, unsigned own_gates)
{
    if (store_is_open()) {
        heritage.is_paused = store_header.control.epoch & DUMP_EPOCH_PAUSED;
        heritage.stops = store_header.control.stops;
        heritage.call_cost_q8 = store_header.call_cost_q8;
        heritage.inside_cost_q8 = store_header.inside_cost_q8;
        heritage.retired_functions = store_header.retired_functions;
        heritage.patch_errno = store_header.patch_errno;
    }
    uncounted_cpu_ns = 0;
    noted.clears = 0;
    struct recorder *recorder = events_thread.recorder;
    bool is_mapped =
        recorder && store_is_open() && recorder->tree.identity == identity_of(parents_generation);
    store_forget(events_taken_gates() > own_gates);
    /* A hook that was just about to take its gate follows this pointer. */
    if (is_mapped)
        recorder->thread->pending = (dump_address)&recorder->tree.no_count;
}

/* Not needed to keep a child out of its parent's dump, which the zeroed identity does. */
static void after_fork_in_child(void)
{
    unforked.identity = 0;
    unforked.lock = 0;
    birth_counter = arch_ticks();
    birth_parent = (uint32_t)SYS(getppid);
    leave_parents_dump(generation, 0);
    zones_after_fork();
    lock_release();
}

void process_start(void)
{
    if (__atomic_load_n(&started, __ATOMIC_ACQUIRE))
        return;
    lock_take_for_libc();
    if (started)
        return;
    birth_counter = arch_ticks();
    clock_start((clock_reader *)linkage_find_in_vdso("__vdso_clock_gettime"));
    uncounted_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    complain_start();
    launch_capture();
    interpose_start();
    threads_start();
    SYS(madvise, &unforked, sizeof unforked, MADV_WIPEONFORK);
    pthread_atfork(NULL, NULL, after_fork_in_child);
    __atomic_store_n(&started, true, __ATOMIC_RELEASE);
}

static void forget_parent(void)
{
    leave_parents_dump(generation - 1, 1);
    if (events_taken_gates() <= 1)
        store_unmap_parents();
    memory_forget();
    functions_after_fork();
    budget_restart();
    modules_closing = 0;
    threads_forget();
    parked_after_fork();
    zones_after_fork();
}

static void describe_process(void)
{
    static struct utsname system;
    SYS(uname, &system);
    store_header.run_id = launch.run_id;
    store_header.pid = (uint32_t)SYS(getpid);
    store_header.parent_pid = birth_parent ? birth_parent : (uint32_t)SYS(getppid);
    store_header.rank = launch.rank;
    store_header.clock = settings.clock;
    store_header.start_ticks = birth_counter ? clock_ticks_at(birth_counter) : clock_ticks();
    store_header.ns_per_tick_q32 = clock_rate_q32();
    uint64_t age_ticks = clock_ticks() - store_header.start_ticks;
    uint64_t age_ns = (uint64_t)((unsigned __int128)age_ticks * store_header.ns_per_tick_q32 >> 32);
    store_header.start_unix_ns = clock_ns(CLOCK_REALTIME) - age_ns;
    store_header.budget_ppm = settings.budget_ppm;
    store_header.call_cost_q8 = heritage.call_cost_q8;
    store_header.inside_cost_q8 = heritage.inside_cost_q8;
    store_header.retired_functions = heritage.retired_functions;
    store_header.patch_errno = heritage.patch_errno;
    store_header.control.stops = heritage.stops;
    store_header.control.stop_ticks = store_header.start_ticks;
    store_header.control.epoch |= heritage.is_paused ? DUMP_EPOCH_PAUSED : 0;
    if (!store_open(settings.output, system.nodename, settings.max_bytes))
        return;
    store_header.command = store_add_text(launch.command, launch.command_bytes);
    store_header.host = store_add_text(system.nodename, text_length(system.nodename));
    process_note_clocks();
    capture_start();
    if (exiting)
        process_end(DUMP_STATE_EXITED);
}

bool process_record(void)
{
    process_start();
    lock_take();
    if (process_identity())
        return store_is_open();
    unforked.identity = identity_of(++generation);
    if (generation > 1) {
        forget_parent();
    } else {
        settings_read();
        durations_start();
        heritage.is_paused = !settings.starts_on;
        heritage.stops = heritage.is_paused;
        clock_is_monotonic =
            settings.clock == DUMP_CLOCK_MONOTONIC_CHOSEN || settings.clock == DUMP_CLOCK_MONOTONIC_FALLBACK;
        pause_since_ticks = clock_ticks();
    }
    if (launch_claim_first() || settings.children)
        describe_process();
    birth_counter = 0;
    birth_parent = 0;
    if (!store_is_open())
        store_header.control.epoch |= DUMP_EPOCH_PAUSED;
    zones_publish();
    return store_is_open();
}

/* A worker that has just been forked makes its dump now, while it still can. */
void process_expect_lost_access(void)
{
    if (generation && process_record())
        store_expect_lost_access();
}

bool process_clocks_are_stale(void)
{
    const struct dump_control *control = &store_header.control;
    return noted.stops != control->stops || noted.clears != control->clears ||
           clock_ticks() - store_header.cpu_at_ticks >= process_clocks_wait_ticks() / 2;
}

uint64_t process_clocks_wait_ticks(void)
{
    return clock_ticks_in(
        least(DUMP_CPU_LEAST_LAG_NS + store_header.cpu_ns / DUMP_CPU_LAG_DIVISOR, LONGEST_WAIT_NS));
}

void process_note_clocks(void)
{
    const struct dump_control *control = &store_header.control;
    store_header.ns_per_tick_q32 = clock_rate_q32();
    if (control->epoch & DUMP_EPOCH_PAUSED)
        return;
    uint64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (noted.clears != control->clears)
        store_header.cpu_ns = 0;
    if (noted.clears != control->clears || noted.stops != control->stops)
        uncounted_cpu_ns = cpu_ns - store_header.cpu_ns;
    noted.stops = control->stops;
    noted.clears = control->clears;
    store_header.cpu_ns = cpu_ns - uncounted_cpu_ns;
    store_header.cpu_at_ticks = clock_ticks();
}

/* A vfork child has its parent's identity, but not its pid. */
static bool owns_dump(void)
{
    return process_identity() && store_is_open() && store_header.pid == (uint32_t)SYS(getpid);
}

void process_end(enum dump_state state)
{
    if (!owns_dump())
        return;
    store_header.end_ticks = clock_ticks();
    store_header.state = state;
    process_note_clocks();
    threads_refresh_names();
}

void process_go_on(void)
{
    if (store_header.state == DUMP_STATE_REPLACED && owns_dump()) {
        store_header.state = DUMP_STATE_OPEN;
        store_header.end_ticks = 0;
    }
}

__attribute__((constructor)) static void at_load(void)
{
    process_start();
    launch_export_run();
    modules_program_loaded();
    lock_release();
}

/* Nothing is closed: other threads, and the destructors of other libraries, go on recording. */
__attribute__((destructor)) static void at_exit(void)
{
    exiting = true;
    process_end(DUMP_STATE_EXITED);
}
