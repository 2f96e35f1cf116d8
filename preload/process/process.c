#include "preload/process/process.h"

#include <pthread.h>
#include <sys/utsname.h>

#include "preload/base/clock.h"
#include "preload/base/complain.h"
#include "preload/base/memory.h"
#include "preload/base/text.h"
#include "preload/events.h"
#include "preload/interpose.h"
#include "preload/process/launch.h"
#include "preload/process/settings.h"
#include "preload/process/threads.h"
#include "preload/sites/functions.h"
#include "preload/sites/linkage.h"
#include "preload/stack/parked.h"
#include "preload/stats/durations.h"
#include "preload/store/store.h"

static bool started;
static bool exiting;
static uint32_t generation;    /* how many of this process and its ancestors have tried to record */
static uint64_t birth_counter; /* when this process began, or 0 if it was forked unseen */
static uint32_t birth_parent;

bool process_is_loaded(void)
{
    static void *volatile relocated = (void *)&relocated;
    static _Thread_local volatile bool has_thread_locals = true;
    if (relocated != (void *)&relocated)
        return false;
    IN_ORDER();
    return has_thread_locals;
}

/* Not needed to keep a child out of its parent's dump, which the zeroed identity does. */
static void after_fork_in_child(void)
{
    unforked.identity = 0;
    unforked.lock = 0;
    birth_counter = arch_ticks();
    birth_parent = (uint32_t)SYS(getppid);
    store_forget(events_interrupted());
}

void process_start(void)
{
    if (__atomic_load_n(&started, __ATOMIC_ACQUIRE))
        return;
    lock_take();
    if (started)
        return;
    birth_counter = arch_ticks();
    clock_start((clock_reader *)linkage_find_in_vdso("__vdso_clock_gettime"));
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
    store_forget(false);
    memory_forget();
    functions_forget();
    threads_forget();
    parked_after_fork();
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
    if (!store_open(settings.output, system.nodename, settings.max_bytes))
        return;
    store_header.command = store_add_text(launch.command, launch.command_bytes);
    store_header.host = store_add_text(system.nodename, text_length(system.nodename));
    process_refine_clock();
    if (exiting)
        process_end(DUMP_STATE_EXITED);
}

bool process_record(void)
{
    process_start();
    lock_take();
    if (process_identity())
        return store_is_open();
    unforked.identity = UINT64_C(1) << 63 | (uint64_t)++generation << 32;
    if (generation > 1) {
        forget_parent();
    } else {
        settings_read();
        durations_start();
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
    return store_is_open();
}

void process_refine_clock(void)
{
    uint64_t rate = clock_rate_q32();
    if (store_header.ns_per_tick_q32 != rate)
        store_header.ns_per_tick_q32 = rate;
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
    process_refine_clock();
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
    lock_release();
}

/* Nothing is closed: other threads, and the destructors of other libraries, go on recording. */
__attribute__((destructor)) static void at_exit(void)
{
    exiting = true;
    process_end(DUMP_STATE_EXITED);
}
