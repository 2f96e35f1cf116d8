#include "preload/features/doze/doze.h"

#include "preload/base/sandbox.h"
#include "preload/code/patches.h"
#include "preload/core/gate.h"
#include "preload/core/sampler.h"
#include "preload/core/threads.h"
#include "preload/recorder/retire.h"

enum {
    /* About so many hooks lie between two looks. They cost a hundredth of the time if they come this fast. */
    HOOKS = 2048,
    FREQUENT_NS = HOOKS * 150,
    /* Only hooks that have been frequent at so many looks in a row go. */
    LEAST_LOOKS = 4,
};

_Thread_local int32_t doze_countdown;

/* Guarded by modules_lock. The last on the list links to itself. */
static struct function *dozing;

static bool is_stopped(void)
{
    return __atomic_load_n(&store_header.control.epoch, __ATOMIC_SEQ_CST) & DUMP_EPOCH_PAUSED;
}

/* The function is on the list before the look at the epoch, so a thread that sees a start later sees the list
 * too. */
static void switch_off(const struct call *call, bool is_exit)
{
    struct function *function = functions_find(call);
    if (!function || function->kind || !patches_find(function, call, is_exit))
        return;
    if (!function->next_dozing) {
        function->next_dozing = dozing ? dozing : function;
        __atomic_store_n(&dozing, function, __ATOMIC_SEQ_CST);
    }
    if (is_stopped() && !patches_set_unasked(function, PATCHES_OFF))
        doze_countdown = INT32_MAX;
}

/* The hook that ends a countdown is a random one, so the most frequent go first. */
void doze_consider(const struct call *call, bool is_exit)
{
    static _Thread_local uint64_t earlier_ticks;
    static _Thread_local unsigned looks;
    doze_countdown = HOOKS;
    if (!gate_is_sound() || critical_is_open() || store_header.patch_errno || sandbox_is_on)
        return;
    uint64_t now = clock_ticks();
    doze_countdown = HOOKS / 2 + (int32_t)(table_hash(now + looks) % HOOKS);
    looks = now - earlier_ticks < clock_ticks_in(FREQUENT_NS) ? looks + 1 : 0;
    earlier_ticks = now;
    if (looks < LEAST_LOOKS)
        return;
    critical_guards_vectors |= call_is_whole_frame(call);
    uint64_t interrupted_pause = pause_since_ticks;
    if (lock_try(&modules_lock)) {
        /* With no dump there is no start to wait for. */
        threads_watch_end();
        if (store_is_open() && !sampler_start_thread())
            doze_countdown = INT32_MAX;
        else if (!modules_closing)
            switch_off(call, is_exit);
        lock_release(&modules_lock);
    }
    critical_end();
    pause_since_ticks = interrupted_pause;
    earlier_ticks = clock_ticks();
}

static void wake(void)
{
    if (!__atomic_load_n(&dozing, __ATOMIC_SEQ_CST))
        return;
    LOCK_SCOPE(&modules_lock);
    while (dozing) {
        struct function *function = dozing;
        /* If that fails, as after a change of user, its counts must not pass for whole. */
        if (!(function->flags & DUMP_FUNCTION_RETIRED) && !patches_set_unasked(function, PATCHES_ON)) {
            retire_for_budget(function, false);
            functions_record(function);
        }
        struct function *next = function->next_dozing == function ? NULL : function->next_dozing;
        __atomic_store_n(&dozing, next, __ATOMIC_SEQ_CST);
        function->next_dozing = NULL;
    }
}

/* A child has its parent's patches, but not its timer. */
static void start_process(void)
{
    if (dozing && is_stopped() && !sampler_start_thread())
        wake();
}

/* The thread that ends may have had the last timer. */
const struct feature doze_feature = {.dump_opened = start_process, .resuming = wake, .thread_ended = wake};
