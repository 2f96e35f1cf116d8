#include "preload/patch/retire.h"

#include "preload/arch/x86_64_code.h"
#include "preload/base/text.h"
#include "preload/patch/patches.h"
#include "preload/patch/wishes.h"
#include "preload/process/settings.h"
#include "preload/stack/frames.h"

uint32_t retire_generation;

static void retire(struct function *function, uint32_t reason)
{
    store_header.retired_functions += !(function->flags & DUMP_FUNCTION_RETIRED);
    functions_set_flags(function, DUMP_FUNCTION_RETIRED | DUMP_FUNCTION_HAS_GAPS | reason);
    retire_generation++;
}

void retire_for_budget(struct function *function)
{
    retire(function, 0);
}

static void bring_back(struct function *function)
{
    patches_undo(function);
    if (function->patches)
        return;
    store_header.retired_functions--;
    functions_set_flags(function, DUMP_FUNCTION_HAS_GAPS);
    retire_generation++;
}

void retire_review(bool is_new_budget)
{
    for (struct function *function = functions_all; function; function = function->older) {
        enum wish wish = wishes_for(function);
        if (wish == WISH_SKIP)
            retire(function, DUMP_FUNCTION_SKIPPED);
        else if (function->flags & DUMP_FUNCTION_RETIRED &&
                 (wish == WISH_KEEP || is_new_budget || function->flags & DUMP_FUNCTION_SKIPPED))
            bring_back(function);
    }
}

void retire_drop_frames(struct recorder *recorder)
{
    while (retire_generation && recorder_has_calls(recorder)) {
        const struct function *function = tree_function(&recorder->tree, &recorder->top->call);
        if (!function || !(function->flags & DUMP_FUNCTION_RETIRED))
            return;
        frames_give_up_above(recorder, recorder->top - 1, recorder->thread->last_ticks);
    }
}

bool retire_meet(struct recorder *recorder, const struct call *call)
{
    if (!retire_generation && !*settings.skip)
        return false;
    retire_drop_frames(recorder);
    struct function *function = tree_function(&recorder->tree, call);
    if (function && *settings.skip && function->wish_serial != settings.globs_serial) {
        lock_take();
        if (wishes_for(function) == WISH_SKIP)
            retire(function, DUMP_FUNCTION_SKIPPED);
    }
    if (!function || !(function->flags & DUMP_FUNCTION_RETIRED))
        return false;
    if (retire_ignores(recorder, call))
        return true;
    lock_take();
    if (function->flags & DUMP_FUNCTION_RETIRED && (function->kind || !patches_switch_off(function, call)))
        table_set(&recorder->ignored, retire_key(call), function);
    return true;
}

void retire_suspect(const struct call *call)
{
    if (retire_generation && !call_is_whole_frame(call)) {
        lock_take();
        patches_distrust(call->site);
    }
}

bool retire_has_gaps(struct recorder *recorder, const struct call *call)
{
    const struct function *function = retire_generation ? tree_function(&recorder->tree, call) : NULL;
    return function && function->flags & DUMP_FUNCTION_HAS_GAPS;
}

bool retire_explains(struct recorder *recorder, const struct call *call)
{
    /* gcc's hook in the cold part of a function names only that part. */
    if (call_is_whole_frame(call))
        return retire_generation;
    return retire_has_gaps(recorder, call) || frames_is_zone(recorder, call);
}

bool retire_thunk(struct recorder *recorder, const struct call *call)
{
    struct function *function = call_is_whole_frame(call) ? tree_function(&recorder->tree, call) : NULL;
    if (!function || !(text_after(function->name, "_ZT") || arch_is_jump((const uint8_t *)call->site)))
        return false;
    lock_take();
    if (!settings.budget_ppm || !text_after(function->name, "_ZT") || !patches_switch_off(function, call))
        table_set(&recorder->ignored, retire_key(call), function);
    return true;
}
