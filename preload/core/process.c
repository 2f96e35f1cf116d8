#include "preload/core/process.h"

#include <pthread.h>
#include <sys/utsname.h>

#include "format/control.h"
#include "preload/base/complain.h"
#include "preload/base/memory.h"
#include "preload/base/sandbox.h"
#include "preload/base/text.h"
#include "preload/code/linkage.h"
#include "preload/code/rules.h"
#include "preload/config/launch.h"
#include "preload/config/settings.h"
#include "preload/core/gate.h"
#include "preload/core/threads.h"
#include "preload/core/title.h"
#include "preload/recorder/feature.h"
#include "preload/store/share.h"
#include "preload/store/sigbus.h"
#include "preload/tree/durations.h"

enum {
    LONGEST_WAIT_NS = 1000000000,
    RETRY_NS = 100000000,
    SANDBOXED_MEMORY_BYTES = 64 << 20,
    MEMORY_BYTES_PER_THREAD = 1 << 20
};

static struct lock start_lock;  /* held while the library is set up, and while the dump is opened */
static struct lock clocks_lock; /* guards `noted`, and the header's CPU time */

static bool started;
static bool exiting;
static uint64_t settled_identity; /* of the latest process, this or an ancestor, that has tried to record */
static uint64_t retry_ticks;      /* when it is to try again, or 0 */
static uint64_t birth_counter;    /* when this process began, or 0 if it was forked unseen */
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
} inherited;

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
static bool leave_parents_dump(unsigned own_gates)
{
    if (store_is_open()) {
        inherited.is_paused = store_header.control.epoch & DUMP_EPOCH_PAUSED;
        inherited.stops = store_header.control.stops;
        inherited.call_cost_q8 = store_header.call_cost_q8;
        inherited.inside_cost_q8 = store_header.inside_cost_q8;
        inherited.retired_functions = store_header.retired_functions;
        inherited.patch_errno = store_header.patch_errno;
    }
    uncounted_cpu_ns = 0;
    noted.clears = 0;
    struct recorder *recorder = gate_thread.recorder;
    bool is_mapped = recorder && store_is_open() && recorder->tree.identity == settled_identity;
    if (!store_forget(gate_depth() > own_gates))
        return false;
    /* A hook that was just about to take its gate follows this pointer. */
    if (is_mapped)
        recorder->thread->pending = (dump_address)&recorder->tree.no_count;
    return true;
}

/* Notes when the child began, and frees it of its parent's dump and zones at once. A child that is forked
 * without libc does the same at its first hook, where it finds its identity zeroed. */
static void after_fork_in_child(void)
{
    identity_forget();
    if (clock_is_forbidden)
        return;
    birth_counter = arch_ticks();
    birth_parent = (uint32_t)SYS(getppid);
    modules_closing = 0;
    leave_parents_dump(0);
    FEATURES_TELL(forked);
    critical_end();
}

static void before_fork(void)
{
    struct entry entry;
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
    if (gate_recorder())
        store_count_caveat(DUMP_CAVEAT_NO_SHARE, share_take_refusals());
    if (!settings.budget_ppm || !gate_recorder() || gate_depth() || !gate_begin(&entry, sp, sp))
        return;
    FEATURES_TELL(forking, entry.recorder);
    gate_end(entry);
}

void process_start(void)
{
    if (__atomic_load_n(&started, __ATOMIC_ACQUIRE))
        return;
    LOCK_SCOPE(&start_lock);
    if (started)
        return;
    critical_begin_for_libc();
    birth_counter = arch_ticks();
    clock_start((clock_reader *)linkage_find_in_vdso("__vdso_clock_gettime"));
    uncounted_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    complain_start();
    launch_capture();
    features_start();
    threads_start();
    identity_start();
    pthread_atfork(before_fork, NULL, after_fork_in_child);
    __atomic_store_n(&started, true, __ATOMIC_RELEASE);
}

void process_module_loaded(uintptr_t address)
{
    struct object object = objects_find(address);
    if (!object.map || !modules_is_profiled(&object))
        return;
    process_start();
    lock_take(&modules_lock);
    launch_claim_first();
    struct module *module = modules_add(&object);
    lock_release(&modules_lock);
    if (module)
        FEATURES_TELL(module_loaded, module);
}

static void describe_process(void)
{
    store_header.run_id = launch.run_id;
    store_header.pid = (uint32_t)SYS(getpid);
    store_header.parent_pid = birth_parent ? birth_parent : (uint32_t)SYS(getppid);
    store_header.rank = launch.rank;
    store_header.clock = settings.clock;
    store_header.start_ticks = birth_counter ? clock_ticks_at(birth_counter) : clock_ticks();
    store_header.ns_per_tick_q32 = clock_rate_q32();
    uint64_t age_ns = clock_ns_in(clock_ticks() - store_header.start_ticks);
    store_header.start_unix_ns = clock_ns(CLOCK_REALTIME) - age_ns;
    store_header.budget_ppm = settings.budget_ppm;
    store_header.call_cost_q8 = inherited.call_cost_q8;
    store_header.inside_cost_q8 = inherited.inside_cost_q8;
    store_header.retired_functions = inherited.retired_functions;
    store_header.patch_errno = inherited.patch_errno;
    store_header.control.stops = inherited.stops;
    store_header.control.stop_ticks = store_header.start_ticks;
    store_header.control.epoch |= inherited.is_paused ? DUMP_EPOCH_PAUSED : 0;
    store_header.flags = launch.is_command_cut ? DUMP_HEADER_COMMAND_CUT : 0;
}

static void open_dump(void)
{
    static struct utsname system;
    SYS(uname, &system);
    enum store_outcome outcome = store_open(system.nodename);
    retry_ticks = outcome == STORE_TRY_LATER ? clock_ticks() + clock_ticks_in(RETRY_NS) : 0;
    /* The calls that begin meanwhile are not seen, as if recording were stopped. */
    if (retry_ticks && !store_header.control.stops)
        store_header.control.stops = 1;
    if (outcome != STORE_OPEN)
        return;
    store_header.command = store_add_text(launch.command, launch.command_bytes);
    store_header.host = store_add_text(system.nodename, text_length(system.nodename));
    title_start();
    rules_publish();
    process_note_clocks();
    FEATURES_TELL(dump_opened);
    if (exiting)
        process_end(DUMP_STATE_EXITED);
}

/* Returns false if a forked child cannot get free of its parent's dump. */
static bool prepare(void)
{
    if (settled_identity) {
        if (!leave_parents_dump(1))
            return false;
        if (gate_depth() <= 1)
            store_unmap_parents();
        modules_closing = 0;
        threads_forget();
        FEATURES_TELL(forked);
        return true;
    }
    settings_read();
    durations_start();
    inherited.is_paused = !settings.starts_on;
    inherited.stops = inherited.is_paused;
    clock_is_monotonic =
        settings.clock == DUMP_CLOCK_MONOTONIC_CHOSEN || settings.clock == DUMP_CLOCK_MONOTONIC_FALLBACK;
    pause_since_ticks = clock_ticks();
    return true;
}

static bool is_settled(void)
{
    uint64_t identity = identity_get();
    return identity && identity == __atomic_load_n(&settled_identity, __ATOMIC_ACQUIRE) &&
           (!retry_ticks || clock_ticks() < retry_ticks);
}

bool process_record(void)
{
    if (clock_is_forbidden || !identity_is_sound())
        return false;
    process_start();
    critical_begin();
    if (is_settled() && !retry_ticks)
        return store_is_open();
    LOCK_SCOPE(&start_lock);
    if (is_settled())
        return store_is_open();
    bool is_first_try = !identity_get();
    if (is_first_try) {
        if (!prepare())
            return false;
        identity_set();
        retry_ticks = 0;
    }
    bool is_wanted = launch_claim_first() || settings.children;
    if (is_wanted && is_first_try)
        describe_process();
    if (is_wanted)
        open_dump();
    birth_counter = 0;
    birth_parent = 0;
    if (!store_is_open() && !retry_ticks)
        store_header.control.epoch |= DUMP_EPOCH_PAUSED;
    FEATURES_TELL(settings_changed);
    __atomic_store_n(&settled_identity, identity_get(), __ATOMIC_RELEASE);
    return store_is_open();
}

void process_expect_thread(void)
{
    struct entry entry;
    uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();
    if (!gate_begin(&entry, sp, sp))
        return;
    uint32_t count = store_expect_thread();
    if (count)
        memory_reserve((size_t)count * MEMORY_BYTES_PER_THREAD);
    gate_end(entry);
}

/* A process that has yet to make its dump, as a worker that has just been forked has, does so while it still
 * can. */
void process_expect_lost_access(bool is_sandbox)
{
    if ((!settled_identity && !(is_sandbox && modules_all)) || process_is_vfork_child() || !process_record())
        return;
    store_expect_lost_access(is_sandbox);
    if (is_sandbox)
        memory_reserve(SANDBOXED_MEMORY_BYTES);
}

void process_expect_lost_clock(void)
{
    if (process_is_vfork_child())
        return;
    if (store_is_own() && !clock_is_forbidden) {
        process_note_clocks();
        store_flag(DUMP_HEADER_NO_CLOCK);
        dump_stop(&store_header, clock_ticks());
        store_call_threads();
    }
    clock_is_forbidden = true;
}

bool process_clocks_are_stale(void)
{
    const struct dump_control *control = &store_header.control;
    return noted.stops != control->stops || noted.clears != control->clears ||
           clock_ticks() - store_header.cpu_at_ticks >= process_clocks_wait_ticks() / 2;
}

uint64_t process_clocks_wait_ticks(void)
{
    if (store_header.flags & DUMP_HEADER_NO_CPU_TIME)
        return clock_ticks_in(LONGEST_WAIT_NS);
    return clock_ticks_in(
        least(DUMP_CPU_LEAST_LAG_NS + store_header.cpu_ns / DUMP_CPU_LAG_DIVISOR, LONGEST_WAIT_NS));
}

static void note_clocks(void)
{
    const struct dump_control *control = &store_header.control;
    store_header.ns_per_tick_q32 = clock_rate_q32();
    if (control->epoch & DUMP_EPOCH_PAUSED)
        return;
    store_count_caveat(DUMP_CAVEAT_NO_SHARE, store_is_own() ? share_take_refusals() : 0);
    uint64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    if (!cpu_ns && sandbox_is_on) {
        store_flag(DUMP_HEADER_NO_CPU_TIME);
        return;
    }
    if (noted.clears != control->clears)
        store_header.cpu_ns = 0;
    if (noted.clears != control->clears || noted.stops != control->stops)
        uncounted_cpu_ns = cpu_ns - store_header.cpu_ns;
    noted.stops = control->stops;
    noted.clears = control->clears;
    store_header.cpu_ns = cpu_ns - uncounted_cpu_ns;
    store_header.cpu_at_ticks = clock_ticks();
}

void process_note_clocks(void)
{
    if (!clock_is_forbidden && lock_try(&clocks_lock)) {
        note_clocks();
        lock_release(&clocks_lock);
    }
}

/* A vfork child has its parent's identity, but not its pid. A sandbox may refuse to tell that. */
bool process_is_vfork_child(void)
{
    long pid = store_is_own() ? SYS(getpid) : -1;
    return pid > 0 && pid != store_header.pid;
}

static bool owns_dump(void)
{
    return store_is_own() && !process_is_vfork_child();
}

void process_end(enum dump_state state)
{
    if (!owns_dump())
        return;
    threads_tell_of_end();
    if (store_header.state == DUMP_STATE_OPEN && !gate_depth() && gate_is_sound())
        FEATURES_TELL(exiting);
    store_header.end_ticks = clock_is_forbidden ? store_header.control.stop_ticks : clock_ticks();
    store_header.state = state;
    process_note_clocks();
    threads_refresh_names();
    title_refresh();
}

void process_exit(void)
{
    exiting = true;
    process_end(DUMP_STATE_EXITED);
}

enum { MOST_EXEC_STACK_BYTES = 64 << 10 };

static _Thread_local struct call replacing;

void process_replace(uintptr_t sp)
{
    replacing = (struct call){.sp = sp, .site = call_site_at(sp)};
    process_end(DUMP_STATE_REPLACED);
}

/* In a patched libc, exec itself has hooks. */
static bool is_being_replaced(void)
{
    return plans_all &&
           span_has((struct span){(uintptr_t)__builtin_dwarf_cfa(),
                                  (uintptr_t)__builtin_dwarf_cfa() + MOST_EXEC_STACK_BYTES},
                    replacing.sp) &&
           sys_can_read(replacing.sp - ARCH_WORD_BYTES) && call_site_at(replacing.sp) == replacing.site;
}

void process_go_on(void)
{
    if (store_header.state == DUMP_STATE_REPLACED && owns_dump() && !is_being_replaced()) {
        sigbus_step_in();
        store_header.state = DUMP_STATE_OPEN;
        store_header.end_ticks = 0;
    }
}
