#include "preload/recorder/retire.h"

#include "preload/arch/x86_64_code.h"
#include "preload/base/text.h"
#include "preload/code/own_code.h"
#include "preload/code/patches.h"
#include "preload/code/resting.h"
#include "preload/code/rules.h"
#include "preload/code/unwind.h"
#include "preload/config/settings.h"
#include "preload/recorder/feature.h"
#include "preload/recorder/shadow.h"

enum {
    /* A slice of the review has this many functions with no C++ name to read and no patch to undo. */
    REVIEWED_PER_SLICE = 64,
    COSTLY_REVIEW = 8,
    /* Patching takes three system calls and often a page fault. Hooks that ask for it get at most this part
       of their thread's time, after a first burst. */
    PATCHING_DIVISOR = 4,
    PATCHING_BURST_NS = 25000,
    PATIENCE_NS = 200000000,
};

uint32_t retire_generation;

/* These are guarded by modules_lock. */
static struct {
    struct function *next;
    bool is_new_budget;
} review;
static uint64_t patience_ticks;
static bool is_unannounced;        /* the threads have yet to be called for a change */
static struct function *unpatched; /* retired, with hooks that may still be on */

/* Returns whether that is news. */
static bool mark_retired(struct function *function, uint32_t reason)
{
    bool is_new = !(functions_set_flags(function, DUMP_FUNCTION_RETIRED | DUMP_FUNCTION_HAS_GAPS | reason) &
                    DUMP_FUNCTION_RETIRED);
    __atomic_add_fetch(&store_header.retired_functions, is_new, __ATOMIC_RELAXED);
    return is_new;
}

static void retire(struct function *function, uint32_t reason)
{
    __atomic_add_fetch(&retire_generation, mark_retired(function, reason), __ATOMIC_RELEASE);
}

static void patch_later(struct function *function)
{
    ASSERT(lock_is_held(&modules_lock));
    if (function->is_unpatched || !function->patches)
        return;
    function->next_unpatched = unpatched;
    function->is_unpatched = true;
    IN_ORDER();
    unpatched = function;
}

void retire_for_budget(struct function *function, bool is_eager)
{
    if (!(function->flags & DUMP_FUNCTION_RETIRED)) {
        retire(function, 0);
        is_unannounced = true;
    }
    if (is_eager)
        patch_later(function);
}

void retire_be_patient(void)
{
    patience_ticks = clock_ticks() + clock_ticks_in(PATIENCE_NS);
}

void retire_page(struct module *module, uint64_t page, bool rests)
{
    if (!resting_set(module, page, rests))
        return;
    retire_be_patient();
    __atomic_add_fetch(&retire_generation, 1, __ATOMIC_RELEASE);
    is_unannounced = true;
}

/* The threads have been called for its page already. */
bool retire_if_resting(struct function *function)
{
    if (!(function->flags & DUMP_FUNCTION_RETIRED) && resting_covers(function))
        mark_retired(function, 0);
    return __atomic_load_n(&function->flags, __ATOMIC_ACQUIRE) & DUMP_FUNCTION_RETIRED;
}

void retire_announce(void)
{
    if (is_unannounced)
        store_call_threads();
    is_unannounced = false;
}

void retire_bring_back(struct function *function)
{
    patches_find_known(function);
    if (resting_covers(function) || !patches_set(function, PATCHES_ON))
        return;
    __atomic_sub_fetch(&store_header.retired_functions, 1, __ATOMIC_RELAXED);
    is_unannounced = true;
    function->back_generation = __atomic_add_fetch(&retire_generation, 1, __ATOMIC_RELEASE);
    functions_set_flags(function, DUMP_FUNCTION_HAS_GAPS);
    __atomic_add_fetch(&retire_generation, 1, __ATOMIC_RELEASE);
}

/* While pages are being set to rest, its own may be next, which would spare patching it. */
static bool may_yet_rest(const struct function *function)
{
    return function->module && function->module->file_code && clock_ticks() < patience_ticks;
}

static void patch_now(struct function *function)
{
    if (function->flags & DUMP_FUNCTION_RETIRED && !function->is_lent)
        patches_set(function, PATCHES_OFF);
}

bool retire_patch(uint64_t most_ticks, bool is_urgent)
{
    const struct function *first = __atomic_load_n(&unpatched, __ATOMIC_RELAXED);
    if ((!first || (may_yet_rest(first) && !is_urgent)) && !resting_has_pages_to_drop())
        return false;
    if (!lock_try(&modules_lock))
        return true;
    for (uint64_t end_ticks = clock_ticks() + most_ticks; (unpatched || resting_has_pages_to_drop()) &&
                                                          !is_unannounced && !modules_closing &&
                                                          clock_ticks() <= end_ticks;) {
        if (resting_has_pages_to_drop()) {
            resting_drop();
            continue;
        }
        struct function *function = unpatched;
        if (may_yet_rest(function) && !is_urgent)
            break;
        unpatched = function->next_unpatched;
        function->is_unpatched = false;
        patch_now(function);
    }
    lock_release(&modules_lock);
    return unpatched || resting_has_pages_to_drop();
}

void retire_begin_review(bool is_new_budget)
{
    ASSERT(lock_is_held(&modules_lock));
    /* The review knows only the functions that have run. */
    resting_wake_all();
    __atomic_add_fetch(&retire_generation, resting_changes != 0, __ATOMIC_RELEASE);
    review.is_new_budget = is_new_budget || (review.next && review.is_new_budget);
    review.next = __atomic_load_n(&functions_all, __ATOMIC_ACQUIRE);
}

/* A library that is being unmapped must not be written to. */
bool retire_review(void)
{
    if (!__atomic_load_n(&review.next, __ATOMIC_RELAXED))
        return false;
    if (!lock_try(&modules_lock))
        return true;
    uint32_t generation = retire_generation;
    for (unsigned cost = 0; review.next && cost < REVIEWED_PER_SLICE && !modules_closing;
         review.next = review.next->older) {
        struct function *function = review.next;
        enum rule rule = rules_for(function);
        bool is_back = rule != RULE_SKIP && function->flags & DUMP_FUNCTION_RETIRED &&
                       (rule == RULE_KEEP || review.is_new_budget || function->flags & DUMP_FUNCTION_SKIPPED);
        cost += is_back || text_after(function->name, "_Z") ? COSTLY_REVIEW : 1;
        if (rule == RULE_SKIP) {
            retire(function, DUMP_FUNCTION_SKIPPED);
            functions_record(function);
            patch_later(function);
        } else if (is_back) {
            retire_bring_back(function);
        }
    }
    is_unannounced |= generation != retire_generation;
    retire_announce();
    lock_release(&modules_lock);
    return review.next;
}

void retire_drop_frames(struct recorder *recorder)
{
    while (retire_generation && recorder_has_calls(recorder)) {
        struct function *function = tree_function(&recorder->tree, &recorder->top->call);
        if (!function ||
            (!retire_if_resting(function) && function->back_generation <= recorder->retire_generation))
            return;
        shadow_give_up_above(recorder, shadow_below_chain(recorder), recorder->thread->last_ticks);
    }
}

bool retire_covers(struct recorder *recorder, const struct call *call)
{
    struct function *function =
        retire_generation || *settings.skip ? tree_function(&recorder->tree, call) : NULL;
    if (function && *settings.skip && !(function->flags & DUMP_FUNCTION_SKIPPED) &&
        rules_for(function) == RULE_SKIP)
        retire(function, DUMP_FUNCTION_SKIPPED);
    return function && retire_if_resting(function);
}

/* If the lock is taken, the hook will come again. */
static void switch_off(struct recorder *recorder, const struct call *call, bool is_exit)
{
    struct function *function = tree_function(&recorder->tree, call);
    if (!function->kind && !lock_try(&modules_lock))
        return;
    if (function->flags & DUMP_FUNCTION_RETIRED)
        table_set(&recorder->ignored, retire_key(call), function);
    if (function->kind)
        return;
    const struct patch *known = function->patches;
    if (patches_find(function, call, is_exit))
        FEATURES_TELL(patches_found, function, known);
    uint64_t now = clock_ticks();
    if (now < recorder->patch_ticks || modules_closing || may_yet_rest(function)) {
        patch_later(function);
    } else {
        patch_now(function);
        uint64_t burst_ticks = clock_ticks_in(PATCHING_BURST_NS);
        recorder->patch_ticks = greatest(recorder->patch_ticks, excess(now, PATCHING_DIVISOR * burst_ticks)) +
                                PATCHING_DIVISOR * least(clock_ticks() - now, burst_ticks);
    }
    lock_release(&modules_lock);
}

bool retire_meet(struct recorder *recorder, const struct call *call, bool is_exit)
{
    bool is_retired = retire_covers(recorder, call);
    retire_drop_frames(recorder);
    if (!is_retired)
        return false;
    /* It was still timed when the top call jumped to it, which will now see no end but a relay's. */
    if (recorder_has_calls(recorder) && call_has_jumped_to(&recorder->top->call, call) &&
        (!span_has(own_code(), call->call_site) ||
         call->call_site == (uintptr_t)relay_for_plans + ARCH_RELAY_RETURN))
        shadow_give_up_above(recorder, shadow_below_chain(recorder), recorder->thread->last_ticks);
    if (!retire_ignores(recorder, call))
        switch_off(recorder, call, is_exit);
    return true;
}

void retire_suspect(const struct call *call)
{
    if (retire_generation && !call_is_whole_frame(call)) {
        LOCK_SCOPE(&modules_lock);
        patches_distrust(call->site);
    }
}

bool retire_has_gaps(struct recorder *recorder, const struct call *call)
{
    struct function *function = retire_generation ? tree_function(&recorder->tree, call) : NULL;
    return function && (retire_if_resting(function) || function->flags & DUMP_FUNCTION_HAS_GAPS);
}

bool retire_explains(struct recorder *recorder, const struct call *call)
{
    /* gcc's hook in the cold part of a function names only that part. */
    if (call_is_whole_frame(call))
        return retire_generation;
    return retire_has_gaps(recorder, call) || shadow_is_zone(recorder, call);
}

bool retire_thunk(struct recorder *recorder, const struct call *call)
{
    struct function *function = call_is_whole_frame(call) ? tree_function(&recorder->tree, call) : NULL;
    bool is_named = function && text_after(function->name, "_ZT");
    /* In a stripped program, a thunk is known by its jump, and by having no enter hook. */
    if (!is_named && (!function || *function->name || !arch_hook_jump_target((const uintptr_t *)call->sp) ||
                      patches_enter_site(unwind_function_at(call->site).low)))
        return false;
    if (is_named && settings.budget_ppm) {
        if (!lock_try(&modules_lock))
            return true;
        if (!modules_closing && patches_find(function, call, true))
            patches_set(function, PATCHES_OFF);
        lock_release(&modules_lock);
    }
    table_set(&recorder->ignored, retire_key(call), function);
    return true;
}
