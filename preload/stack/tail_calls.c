#include "preload/stack/tail_calls.h"

#include "preload/arch/x86_64_code.h"
#include "preload/arch/x86_64_relays.h"
#include "preload/base/text.h"
#include "preload/code/linkage.h"
#include "preload/code/own_code.h"
#include "preload/code/patches.h"
#include "preload/code/unwind.h"
#include "preload/recorder/retire.h"
#include "preload/recorder/shadow.h"

enum {
    /* All the relays that are open add no more than this to a stack, nor more than this part of what is free.
     */
    MOST_ADDED_BYTES = 64 << 10,
    FREE_DIVISOR = 8,
    UNKNOWN_FREE_BYTES = 6 << 10,
    RELAY_FRAME_BYTES = 168, /* at most, besides the arguments */
    MOST_ARGUMENT_BYTES = 16 << 10,
    /* No function of the C or C++ runtime takes more: it is 70 arguments of printf. */
    RUNTIME_ARGUMENT_BYTES = 512,

    LEAST_FOLDED = 512,
    MOST_PROBES = 32,
    /* How far a callee's own tail calls are followed, in search of dlopen and its kin. */
    MOST_SEARCHED_BYTES = 16 << 10,
};

/* A recorder's `jumps` has one of these for each jump and target, and a struct frame_end for each jump and
 * return address. */
enum target {
    TARGET_UNKNOWN,
    TARGET_HOOKED,
    TARGET_UNHOOKED,
    TARGET_RUNTIME,
    TARGET_LOADER_USER, /* it is or may go on to dlopen or dlsym, which must see the module that they would
                           have */
    TARGET_UNRELAYABLE,
};

/* Above TARGET_HOOKED is where the callee's enter hook returns to. */
enum { TARGET_BITS = 3 };

static enum target kind_of(uintptr_t packed_target)
{
    return (enum target)(packed_target & ((1 << TARGET_BITS) - 1));
}

/* The low bits of a packed frame_end. */
enum {
    END_IS_KNOWN = 1,
    END_FROM_FRAME_POINTER = 2,
    END_IN_OTHER_MODULE = 4,
    END_ALLOWS_IN_PLACE = 8,
    END_SHIFT = 4
};

/* In entry/x86_64.S. Each keeps the return address that it is given for good, so it serves any number of
 * calls, threads and fibers. The first is for a fiber's entry that returns to 0. */
extern INTERNAL const char relays_in_place[ARCH_IN_PLACE_COUNT][ARCH_IN_PLACE_BYTES];
INTERNAL uintptr_t relays_returns[ARCH_IN_PLACE_COUNT];

static uint64_t key_of(const struct call *hook, uintptr_t target)
{
    return retire_key(&(struct call){.function = target, .site = hook->site});
}

static uint64_t caller_key_of(const struct call *hook)
{
    return key_of(hook, ~hook->call_site);
}

static uintptr_t relay_of(const struct call *hook)
{
    if (plans_at(hook->site))
        return (uintptr_t)relay_for_plans;
    return arch_relative((const uint8_t *)hook->site - sizeof(int32_t)) + ARCH_RELAY_DISTANCE;
}

static bool has_relay(const struct call *hook)
{
    struct object object = objects_find(hook->site);
    return plans_at(hook->site) || (objects_has_code(&object, relay_of(hook), ARCH_STUB_BYTES) &&
                                    arch_is_relay((const uint8_t *)relay_of(hook)));
}

static bool is_runtime(const struct link_map *map)
{
    static const char *const names[] = {"libc.so", "libm.so", "libstdc++.so", "libc++.so", "libc++abi.so"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (text_after(text_base_name(map->l_name), names[i]))
            return true;
    return map->l_ld == _DYNAMIC;
}

static const char *const CALLER_SENSITIVE[] = {PLAN_CALLER_SENSITIVE, NULL};

static bool looks_at_caller(uintptr_t target)
{
    const char *const *name = CALLER_SENSITIVE;
    while (*name && target != linkage_find_next(*name))
        name++;
    return *name;
}

/* Goes through a PLT entry. Clears `*is_final` if the loader has yet to bind it. */
static uintptr_t behind_plt(uintptr_t target, bool *is_final)
{
    struct object object = objects_find(target);
    const uintptr_t *slot = objects_stub_slot(&object, target);
    if (!slot)
        return target;
    uintptr_t bound = *slot;
    if (!objects_has_code(&object, bound, ARCH_STUB_BYTES) || patches_enter_site(bound))
        return bound;
    struct image image = image_of(object.map->l_addr, object.map->l_ld);
    const char *name = image_slot_name(&image, slot);
    *is_final = !name || image_find(&image, name) == bound;
    uintptr_t likely = *is_final ? 0 : linkage_find_at_start(name);
    return likely ? likely : bound;
}

static bool imports_caller_sensitive(const struct link_map *map)
{
    struct image image = image_of(map->l_addr, map->l_ld);
    const char *const *name = CALLER_SENSITIVE;
    while (*name && !image_imports(&image, *name))
        name++;
    return *name;
}

/* Whether the function at `target` may end by a jump to one of those, or to a function that does. Any bytes
 * that look like a jump are taken for one, and the answer is yes once `*left_bytes` have been searched. */
// NOLINTNEXTLINE(misc-no-recursion): each level uses up many of `left_bytes`
static bool may_jump_to_sensitive(const struct object *object, uintptr_t target, uint64_t *left_bytes)
{
    struct span code = unwind_function_at(target);
    if (object->plan && code.high)
        return plan_is_sensitive(object->plan, code.low);
    uint64_t cost = greatest(code.high - code.low, MOST_SEARCHED_BYTES / 8);
    if (!code.high || cost > *left_bytes)
        return true;
    *left_bytes -= cost;
    for (uintptr_t at = code.low; at + ARCH_SHORT_BRANCH_BYTES <= code.high; at++) {
        struct arch_branch branch = arch_branch_at((const uint8_t *)at);
        if (!branch.is_jump || span_has(code, branch.target))
            continue;
        const uintptr_t *slot = objects_slot_behind(object, at);
        uintptr_t next = !slot                ? branch.target
                         : branch.is_indirect ? *slot
                                              : behind_plt(branch.target, &(bool){true});
        if (slot && looks_at_caller(next))
            return true;
        if (objects_has_code(object, next, 1) && unwind_function_at(next).low == next &&
            may_jump_to_sensitive(object, next, left_bytes))
            return true;
    }
    return false;
}

static uintptr_t classify(struct recorder *recorder, const struct call *hook, uintptr_t target,
                          bool *is_final)
{
    target = behind_plt(target, is_final);
    uintptr_t site = patches_enter_site(target);
    if (site && !retire_covers(recorder, &(struct call){.function = site, .site = site}))
        return (*is_final ? site : 0) << TARGET_BITS | TARGET_HOOKED;
    struct object object = objects_find(target);
    if (!object.map || !has_relay(hook) || target == linkage_find_next("backtrace"))
        return TARGET_UNRELAYABLE;
    if (is_runtime(object.map))
        return looks_at_caller(target) ? TARGET_LOADER_USER : TARGET_RUNTIME;
    return imports_caller_sensitive(object.map) &&
                   may_jump_to_sensitive(&object, target, &(uint64_t){MOST_SEARCHED_BYTES})
               ? TARGET_LOADER_USER
               : TARGET_UNHOOKED;
}

static void *describe_caller(const struct call *hook)
{
    struct object caller = objects_find(hook->call_site);
    /* The kernel gives a signal handler no arguments on the stack. */
    bool is_handler = objects_has_code(&caller, hook->call_site, 1) &&
                      arch_is_signal_return((const uint8_t *)hook->call_site);
    struct frame_end end =
        is_handler ? (struct frame_end){.offset = ARCH_WORD_BYTES} : unwind_frame_end(hook->call_site);
    /* The relay of a patched function is not in its module. */
    bool is_other = plans_at(hook->site) || caller.map != objects_find(hook->site).map;
    /* libgcc tells frames apart by their stack pointers, and would take the relay for a caller that catches.
     * Generated code may read its return address. */
    bool allows_in_place = !hook->call_site || (!is_handler && unwind_has_no_handlers(hook->call_site));
    return (void *)((uintptr_t)end.offset << END_SHIFT | (is_other ? END_IN_OTHER_MODULE : 0) |
                    (allows_in_place ? END_ALLOWS_IN_PLACE : 0) |
                    (end.is_from_frame_pointer ? END_FROM_FRAME_POINTER : 0) | END_IS_KNOWN);
}

/* A tail call's arguments on the stack are within those of the function that makes it, and so within the
 * machine frame that called that. Returns UINT64_MAX if its size is unknown. */
static uint64_t room_for_arguments(uintptr_t packed_end, uintptr_t sp)
{
    uintptr_t start = sp + ARCH_WORD_BYTES;
    uintptr_t end =
        (packed_end & END_FROM_FRAME_POINTER ? arch_hook_frame_pointer((const uintptr_t *)sp) : start) +
        (packed_end >> END_SHIFT);
    return end > start && packed_end >> END_SHIFT ? (end - start - 1) & -(uint64_t)ARCH_WORD_BYTES
                                                  : UINT64_MAX;
}

bool tail_calls_is_in_place(const struct call *call)
{
    return call->call_site - (uintptr_t)relays_in_place < sizeof relays_in_place;
}

static bool stays_a_jump(const struct call *hook, enum target target)
{
    return target == TARGET_HOOKED || hook->call_site == relay_of(hook) + ARCH_RELAY_RETURN ||
           tail_calls_is_in_place(hook);
}

/* How much of `bytes`, less than a page, lies before the end of the stack. */
static uint64_t readable_from(uintptr_t address, uint64_t bytes)
{
    uintptr_t next_page = round_up(address, ARCH_PAGE_BYTES);
    return next_page - address >= bytes || sys_can_read(next_page) ? bytes : next_page - address;
}

/* Notes that the top call's relay takes `bytes` more of the stack. Returns false if that would be too much.
 */
static bool take_stack(struct recorder *recorder, uintptr_t sp, uint64_t bytes)
{
    struct open_relays *relays = &recorder->relays;
    uint32_t count = relays->count;
    while (count && (relays->calls[count - 1].depth >= recorder_depth(recorder) ||
                     recorder->frames[relays->calls[count - 1].depth].start_ticks !=
                         relays->calls[count - 1].start_ticks))
        count--;
    bytes += count ? relays->calls[count - 1].added_bytes : 0;
    struct span stack = span_has(recorder->running, sp) ? recorder->running : recorder->native;
    uint64_t free_bytes = span_has(stack, sp) ? sp - stack.low : UNKNOWN_FREE_BYTES;
    if (count == RECORDER_MOST_RELAYS || bytes > least(MOST_ADDED_BYTES, free_bytes / FREE_DIVISOR))
        return false;
    relays->calls[count].start_ticks = recorder->top->start_ticks;
    relays->calls[count].depth = recorder_depth(recorder);
    relays->calls[count].added_bytes = (uint32_t)bytes;
    IN_ORDER();
    relays->count = count + 1;
    return true;
}

static void await_callee(struct recorder *recorder, const struct call *hook, uintptr_t site)
{
    recorder->awaited.sp = hook->sp;
    recorder->awaited.site = site;
    recorder->top->call.function |= CALL_JUMPED;
}

/* Returns 0 if all that could stand for this address are taken. */
static uintptr_t relay_in_place_for(uintptr_t return_address)
{
    if (!return_address)
        return (uintptr_t)relays_in_place[0];
    for (unsigned probe = 0; probe < MOST_PROBES; probe++) {
        size_t index = 1 + (return_address + probe) % (ARCH_IN_PLACE_COUNT - 1);
        uintptr_t held = __atomic_load_n(&relays_returns[index], __ATOMIC_ACQUIRE);
        if (!held && REPLACE(&relays_returns[index], &held, return_address))
            held = return_address;
        if (held == return_address)
            return (uintptr_t)relays_in_place[index];
    }
    return 0;
}

/* The callee takes the place of the top call's machine frame, as after a jump, but returns elsewhere. */
static bool relay_in_place(struct recorder *recorder, const struct call *hook, struct relay *relay)
{
    *relay = (struct relay){relay_in_place_for(hook->call_site), -1};
    if (!relay->entry)
        return false;
    recorder->top->call.call_site = relay->entry + ARCH_IN_PLACE_RETURN;
    await_callee(recorder, hook, 0);
    return true;
}

static bool follow_to(struct recorder *recorder, const struct call *hook, uintptr_t packed_target,
                      struct relay *relay)
{
    enum target target = kind_of(packed_target);
    *relay = (struct relay){0};
    if (stays_a_jump(hook, target)) {
        await_callee(recorder, hook, packed_target >> TARGET_BITS);
        return true;
    }
    uintptr_t packed_end = (uintptr_t)table_get(&recorder->jumps, caller_key_of(hook));
    if (target == TARGET_UNRELAYABLE || !packed_end ||
        (target == TARGET_LOADER_USER && packed_end & END_IN_OTHER_MODULE))
        return false;
    uint64_t bytes = room_for_arguments(packed_end, hook->sp);
    if (target == TARGET_RUNTIME && bytes > RUNTIME_ARGUMENT_BYTES)
        bytes = bytes != UINT64_MAX ? RUNTIME_ARGUMENT_BYTES
                                    : readable_from(hook->sp + ARCH_WORD_BYTES, RUNTIME_ARGUMENT_BYTES);
    if (bytes > MOST_ARGUMENT_BYTES || !take_stack(recorder, hook->sp, bytes + RELAY_FRAME_BYTES))
        return target != TARGET_LOADER_USER && packed_end & END_ALLOWS_IN_PLACE &&
               relay_in_place(recorder, hook, relay);
    *relay = (struct relay){relay_of(hook), (int64_t)bytes};
    return true;
}

bool tail_calls_follow_quickly(struct recorder *recorder, const struct call *hook, uintptr_t target,
                               struct relay *relay)
{
    uintptr_t known = (uintptr_t)table_get(&recorder->jumps, key_of(hook, target));
    return known && follow_to(recorder, hook, known, relay);
}

struct relay tail_calls_follow(struct recorder *recorder, const struct call *hook, uintptr_t target)
{
    ASSERT(recorder_has_calls(recorder) && recorder->top->call.sp == hook->sp);
    uintptr_t known = (uintptr_t)table_get(&recorder->jumps, key_of(hook, target));
    if (!known) {
        bool is_final = true;
        known = classify(recorder, hook, target, &is_final);
        if (is_final)
            table_set(&recorder->jumps, key_of(hook, target), (void *)known);
    }
    if (!stays_a_jump(hook, kind_of(known)) && !table_get(&recorder->jumps, caller_key_of(hook)))
        table_set(&recorder->jumps, caller_key_of(hook), describe_caller(hook));
    struct relay relay;
    if (!follow_to(recorder, hook, known, &relay)) {
        struct shadow_frame *survivor = shadow_below_chain(recorder);
        store_count_caveat(DUMP_CAVEAT_TAIL_UNSEEN, (uint64_t)(recorder->top - survivor));
        shadow_give_up_above(recorder, survivor, shadow_now(recorder));
    }
    return relay;
}

bool tail_calls_is_relay_end(const struct call *hook)
{
    return span_has(own_code(), hook->site);
}

bool tail_calls_is_callee(struct recorder *recorder, const struct call *call)
{
    if (!recorder_has_calls(recorder) || !call_has_jumped_to(&recorder->top->call, call) ||
        recorder->top->call.call_site != call->call_site || !call_is_whole_frame(call))
        return false;
    if (recorder->awaited.sp != call->sp || !recorder->awaited.site || recorder->awaited.site == call->site)
        return true;
    shadow_give_up_above(recorder, shadow_below_chain(recorder), recorder->thread->last_ticks);
    return false;
}

void tail_calls_fold(struct recorder *recorder)
{
    if (recorder->top + 1 < recorder->last)
        return;
    struct shadow_frame *first = shadow_below_chain(recorder) + 1;
    while (call_function(&first->call) != call_function(&recorder->top->call))
        first++;
    if (recorder->top - first < LEAST_FOLDED)
        return;
    pause_begin();
    store_count_caveat(DUMP_CAVEAT_TAIL_FOLDED, (uint64_t)(recorder->top - first));
    shadow_give_up_above(recorder, first, shadow_now(recorder));
}
