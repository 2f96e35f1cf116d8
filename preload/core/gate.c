#include "preload/core/gate.h"

#include "preload/config/settings.h"
#include "preload/core/control.h"
#include "preload/core/early.h"
#include "preload/core/periodic.h"
#include "preload/core/process.h"
#include "preload/core/threads.h"
#include "preload/recorder/gaps.h"
#include "preload/recorder/pauses.h"
#include "preload/recorder/retire.h"
#include "preload/recorder/shadow.h"
#include "preload/recorder/usage.h"
#include "preload/stack/switches.h"
#include "preload/store/sigbus.h"

enum { REFUSALS_PER_TRY = 4096 };

_Thread_local struct gate_thread gate_thread;
static _Thread_local uint32_t refusals;

/* It differs while a test of the memory has overwritten this thread's variables: see link/sections.ld. */
#define SEAL UINT64_C(0x637967707266a5e1)
static _Thread_local volatile uint64_t seal = SEAL;

bool gate_is_sound(void)
{
    return seal == SEAL && identity_is_sound() && !clock_is_forbidden;
}

static bool is_taken(uint64_t gate)
{
    return (int64_t)gate > 0;
}

static bool take_if_free(unsigned level, uintptr_t sp)
{
    uint64_t gate = __atomic_load_n(&gate_thread.gates[level], __ATOMIC_RELAXED);
    return !is_taken(gate) && gate_take(level, gate, sp);
}

unsigned gate_depth(void)
{
    unsigned count = 0;
    while (count < GATE_LEVELS && is_taken(gate_thread.gates[count]))
        count++;
    return count;
}

static uint64_t current_epoch(void)
{
    return identity_get() + __atomic_load_n(&store_header.control.epoch, __ATOMIC_ACQUIRE);
}

static struct recorder *recorder_at(unsigned level)
{
    struct recorder *recorder = gate_thread.recorder;
    for (; recorder && level; level--)
        recorder = recorder->nested;
    return recorder;
}

/* A forked child has its parent's recorders at first. */
static struct recorder *own_recorder_at(unsigned level)
{
    struct recorder *recorder = recorder_at(level);
    return recorder && tree_is_own(&recorder->tree) ? recorder : NULL;
}

static void forget_stale_routes(struct recorder *recorder)
{
    if (recorder->modules_generation == modules_generation &&
        recorder->retire_generation == retire_generation && recorder->globs_serial == settings.globs_serial)
        return;
    critical_begin();
    if (recorder->modules_generation != modules_generation)
        table_clear(&recorder->tree.addresses);
    recorder->modules_generation = modules_generation;
    uint32_t generation = retire_generation;
    retire_drop_frames(recorder);
    recorder->retire_generation = generation;
    recorder->globs_serial = settings.globs_serial;
    shadow_forget_routes(recorder);
}

static struct recorder *refuse(unsigned calls)
{
    store_count_caveat(DUMP_CAVEAT_NO_ROOM, current_epoch() & DUMP_EPOCH_PAUSED ? 0 : calls);
    return NULL;
}

/* Returns the recorder for this level, up to date with the process. Returns NULL if recording is paused, or
 * if there is to be no recorder, and `calls` are then counted as dropped. */
static struct recorder *attend(unsigned level, unsigned calls)
{
    struct recorder *recorder = own_recorder_at(level);
    /* Once the dump is full, there is seldom a recorder to be had, and asking takes long. */
    if (!recorder && refusals && store_is_full() && identity_get() && refusals++ % REFUSALS_PER_TRY)
        return refuse(calls);
    if (!recorder && !process_record()) {
        refusals = 1;
        return refuse(calls);
    }
    store_check();
    uint64_t epoch = current_epoch();
    if (epoch & DUMP_EPOCH_PAUSED)
        return NULL;
    FEATURES_TELL(resuming);
    if (!recorder) {
        recorder = threads_recorder(level);
        refusals = !recorder;
        if (!recorder)
            return refuse(calls);
        early_replay(recorder);
    }
    recorder->epoch = epoch;
    recorder->periodic_ticks = 0;
    __builtin_memset(recorder->dull, 0, sizeof recorder->dull);
    control_attend(recorder);
    forget_stale_routes(recorder);
    process_go_on();
    if (!level)
        sigbus_attend();
    /* The recorder may just have taken a stop that is not over: a call opened now would outlive it. */
    return current_epoch() & DUMP_EPOCH_PAUSED ? NULL : recorder;
}

/* A handler has left by a jump, so the hook at `level` will never finish. */
static void abandon(unsigned level)
{
    struct recorder *recorder = recorder_at(level);
    if (recorder && recorder->nested)
        shadow_close_above(recorder->nested, recorder_floor(recorder->nested));
    if (recorder)
        shadow_mend(recorder, gate_thread.gates[level]);
    gate_set(level, 0);
}

static bool has_left(unsigned level, uintptr_t target_sp)
{
    const struct recorder *recorder = recorder_at(level);
    return recorder && switches_has_left(recorder, gate_thread.gates[level], target_sp);
}

/* Returns the depth that is left. Until signals are blocked, a handler may switch to a hook that seems gone
 * and let it go on, so all is looked at anew. */
static unsigned abandon_left(uintptr_t target_sp)
{
    critical_begin();
    unsigned level = gate_depth();
    while (level && has_left(level - 1, target_sp))
        abandon(--level);
    return level;
}

bool gate_begin_hook(struct entry *entry, uintptr_t sp, uintptr_t target_sp, uintptr_t function)
{
    unsigned calls = function != 0;
    if (seal != SEAL || !identity_is_sound() || (critical_is_open() && !critical_blocks_signals())) {
        store_count_caveat(DUMP_CAVEAT_UNSAFE, calls);
        return false;
    }
    /* No signal gets into a critical section, so this is the program's own version of a function that the
     * library calls. */
    if (critical_is_open() || clock_is_forbidden)
        return false;
    if (function && !gate_thread.recorder)
        threads_first_function = function;
    unsigned level = gate_depth();
    /* The pause of an interrupted entry is given up, since a handler's time is the program's. */
    pause_since_ticks = 0;
    if (level && has_left(level - 1, target_sp))
        level = abandon_left(target_sp);
    while (level < GATE_LEVELS && !take_if_free(level, sp))
        level = gate_depth();
    if (level == GATE_LEVELS) {
        store_count_caveat(DUMP_CAVEAT_TOO_NESTED, calls);
        critical_end();
        return false;
    }
    struct recorder *recorder = own_recorder_at(level);
    if (recorder && features_want_every_hook)
        FEATURES_TELL(entered, recorder);
    if (!recorder || recorder->epoch != current_epoch())
        recorder = attend(level, calls);
    *entry = (struct entry){recorder, level};
    if (!recorder)
        gate_end(*entry);
    else if (level && !recorder_has_calls(recorder))
        shadow_seed(recorder);
    return recorder;
}

bool gate_begin(struct entry *entry, uintptr_t sp, uintptr_t target_sp)
{
    if (!gate_thread.recorder || current_epoch() & DUMP_EPOCH_PAUSED ||
        !gate_begin_hook(entry, sp, target_sp, 0))
        return false;
    retire_drop_frames(entry->recorder);
    return true;
}

bool gate_begin_site(struct entry *entry, const void *site, uintptr_t sp)
{
    if (!gate_thread.recorder)
        threads_first_function = (uintptr_t)site;
    return !(current_epoch() & DUMP_EPOCH_PAUSED) && gate_begin_hook(entry, sp, sp, 0);
}

static void finish(struct recorder *recorder)
{
    /* The end of a pause asks the kernel, whose answer a gap that is still open needs first. */
    if (pause_since_ticks && retire_generation &&
        excess(pause_since_ticks, recorder_last_ticks(recorder)) >= usage_long_gap_ticks()) {
        retire_drop_frames(recorder);
        shadow_now(recorder);
    }
    if (plans_all)
        process_go_on();
    gaps_tell_of_waits(recorder);
    if (recorder->thread->last_ticks >= recorder->periodic_ticks)
        periodic_do(recorder);
    uint64_t due_ticks = least(recorder->periodic_ticks, control_work(recorder));
    FEATURES_EACH(feature, work) due_ticks = least(due_ticks, feature->work(recorder));
    if (features_want_every_hook)
        FEATURES_TELL(leaving, recorder);
    pauses_end(recorder);
    recorder->long_gap_ticks = usage_long_gap_ticks();
    recorder->work_ticks = recorder->is_provisional ? 0 : due_ticks;
    recorder_set_due(recorder);
}

/* The gate opens before signals are let in again, so that those which waited need no nested recorder. */
void gate_end(struct entry entry)
{
    struct recorder *recorder = entry.recorder;
    ASSERT(is_taken(gate_thread.gates[entry.level]) || !recorder || !tree_is_own(&recorder->tree));
    if (recorder && gate_thread.is_calibrating)
        return gate_set(0, recorder->epoch);
    if (recorder && tree_is_own(&recorder->tree)) {
        if (!recorder->outer && critical_is_open() && !settings.budget_ppm)
            threads_refresh_own_name(recorder);
        finish(recorder);
    }
    /* The usual path reads the counter without asking which clock it is to use. */
    gate_set(entry.level, recorder && !clock_is_monotonic && !features_want_every_hook ? recorder->epoch : 0);
    critical_end();
}

struct recorder *gate_begin_closed(const void *site, uintptr_t sp)
{
    struct entry entry;
    if (!gate_is_sound() || gate_depth() ||
        !(site ? gate_begin_site(&entry, site, sp) : gate_recorder() && gate_begin(&entry, sp, sp)))
        return NULL;
    retire_drop_frames(entry.recorder);
    return entry.recorder;
}

void gate_end_plainly(void)
{
    struct recorder *recorder = gate_thread.recorder;
    if (pause_since_ticks || recorder->thread->last_ticks >= recorder->work_ticks || critical_is_open() ||
        clock_is_monotonic || features_want_every_hook)
        gate_end((struct entry){recorder, 0});
    else
        gate_set(0, recorder->epoch);
}

void gate_shut(void)
{
    if (gate_thread.recorder && take_if_free(0, (uintptr_t)__builtin_dwarf_cfa())) {
        gate_thread.recorder->epoch = 0;
        gate_set(0, 0);
    }
}

struct recorder *gate_recorder(void)
{
    return current_epoch() & DUMP_EPOCH_PAUSED ? NULL : own_recorder_at(0);
}
