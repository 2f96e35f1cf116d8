#include "preload/stack/parked.h"

#include "preload/base/lock.h"
#include "preload/base/map.h"
#include "preload/base/memory.h"
#include "preload/recorder/shadow.h"

enum { GRANULE_SHIFT = 13, OVERLAP_BYTES = 1 << 10, MOST_SEARCHED_BYTES = 1 << 20 };

_Static_assert(PARKED_REACH_BYTES <= 1 << GRANULE_SHIFT, "a search looks one granule to each side");

struct parked {
    struct parked *next; /* in its granule */
    uintptr_t sp;
    struct span bounds;

    uint32_t count;
    uint64_t identity;                /* of the process that counted its calls */
    const struct dump_thread *thread; /* on whose clock they started */
    uint64_t paused_ticks;
    uint32_t stops; /* these two as the thread had seen them */
    uint32_t clears;
    struct shadow_frame frames[];
};

/* The stacks that stopped within one stretch of addresses. */
struct granule {
    struct lock lock; /* guards the list */
    struct parked *first;
};

static struct map granules;
static bool has_granules;

static uint64_t granule_of(uintptr_t sp)
{
    return (sp >> GRANULE_SHIFT) + 2;
}

static size_t bytes_for(uint32_t count)
{
    return sizeof(struct parked) + count * sizeof(struct shadow_frame);
}

/* Its calls stay open. */
static void drop(struct parked *stack)
{
    memory_put(stack, bytes_for(stack->count));
}

/* Returns NULL if it has no stack. */
static struct granule *busy_granule(uint64_t number)
{
    struct granule *granule = has_granules ? map_get(&granules, number) : NULL;
    return granule && __atomic_load_n(&granule->first, __ATOMIC_ACQUIRE) ? granule : NULL;
}

static uintptr_t distance_to(const struct parked *stack, uintptr_t sp)
{
    uintptr_t outermost = greatest(stack->frames[0].call.sp, stack->sp);
    if (stack->bounds.high && !span_has(stack->bounds, sp))
        return UINTPTR_MAX;
    return sp < stack->sp ? stack->sp - sp : sp - least(sp, outermost);
}

/* The link to the granule's nearest stack, if that is nearer than `*distance`, which it then lowers; else
 * NULL. */
static struct parked **nearest_in(struct granule *granule, uintptr_t sp, uintptr_t *distance)
{
    ASSERT(lock_is_held(&granule->lock));
    struct parked **nearest = NULL;
    for (struct parked **link = &granule->first; *link; link = &(*link)->next) {
        if (distance_to(*link, sp) < *distance) {
            *distance = distance_to(*link, sp);
            nearest = link;
        }
    }
    return nearest;
}

/* Returns NULL if no stack is within `reach`. */
static struct granule *nearest_granule(uintptr_t sp, uintptr_t reach)
{
    struct granule *nearest = NULL;
    for (uint64_t number = granule_of(sp) - 1; number <= granule_of(sp) + 1; number++) {
        struct granule *granule = busy_granule(number);
        if (granule) {
            LOCK_SCOPE(&granule->lock);
            nearest = nearest_in(granule, sp, &reach) ? granule : nearest;
        }
    }
    return nearest;
}

static struct parked *take_nearest(uintptr_t sp, uintptr_t reach)
{
    for (struct granule *granule; (granule = nearest_granule(sp, reach));) {
        LOCK_SCOPE(&granule->lock);
        struct parked **link = nearest_in(granule, sp, &(uintptr_t){reach});
        if (link) {
            struct parked *stack = *link;
            *link = stack->next;
            return stack;
        }
    }
    return NULL;
}

/* Two stacks cannot be in one place: the older was freed without finishing, and its memory used again. */
static void drop_overlapping(uintptr_t sp)
{
    for (struct parked *stale; (stale = take_nearest(sp, OVERLAP_BYTES));)
        drop(stale);
}

struct parked *parked_claim(const struct recorder *recorder, uintptr_t sp)
{
    if (recorder_has_calls(recorder) && !span_has(recorder->native, recorder->top->call.sp) &&
        nearest_granule(sp, PARKED_REACH_BYTES)) {
        drop_overlapping(recorder->top->call.sp);
        drop_overlapping(recorder_floor(recorder)[1].call.sp);
    }
    return take_nearest(sp, PARKED_REACH_BYTES);
}

void parked_forget_within(struct span bounds)
{
    uintptr_t low = greatest(bounds.low, bounds.high - least(bounds.high, MOST_SEARCHED_BYTES));
    for (uint64_t number = granule_of(low); has_granules && number <= granule_of(bounds.high); number++) {
        struct granule *granule = busy_granule(number);
        if (!granule)
            continue;
        LOCK_SCOPE(&granule->lock);
        for (struct parked **link = &granule->first, *stack; (stack = *link);) {
            if (span_has(bounds, stack->sp)) {
                *link = stack->next;
                drop(stack);
            } else {
                link = &stack->next;
            }
        }
    }
}

static void list(struct parked *stack)
{
    drop_overlapping(stack->sp);
    struct granule *granule = map_get(&granules, granule_of(stack->sp));
    if (!granule && (granule = memory_get(sizeof *granule)))
        granule = map_add(&granules, granule_of(stack->sp), granule);
    if (!granule)
        return drop(stack);
    if (!has_granules)
        has_granules = true;
    LOCK_SCOPE(&granule->lock);
    stack->next = granule->first;
    __atomic_store_n(&granule->first, stack, __ATOMIC_RELEASE);
}

void parked_leave(struct recorder *recorder, uintptr_t sp)
{
    uint32_t count = (uint32_t)(recorder->top - recorder_floor(recorder));
    struct span bounds = recorder->running;
    recorder->running = (struct span){0};
    if (!count)
        return;
    struct parked *stack = memory_get(bytes_for(count));
    if (stack) {
        *stack = (struct parked){.sp = sp ? sp : recorder->top->call.sp,
                                 .bounds = bounds,
                                 .count = count,
                                 .identity = recorder->tree.identity,
                                 .thread = recorder->thread,
                                 .paused_ticks = recorder->thread->paused_ticks,
                                 .stops = recorder->stops,
                                 .clears = recorder->thread->clears};
    }
    uint64_t now = shadow_now(recorder);
    while (count--) {
        const struct shadow_frame *frame = shadow_suspend(recorder, now);
        if (stack)
            stack->frames[count] = *frame;
    }
    if (stack && bounds.high && bounds.high == recorder->native.high && !recorder->home)
        recorder->home = stack;
    else if (stack)
        list(stack);
}

void parked_resume(struct recorder *recorder, struct parked *stack)
{
    critical_begin();
    uint64_t now = shadow_now(recorder);
    bool is_inherited =
        stack->identity != recorder->tree.identity || stack->clears != recorder->thread->clears;
    uint64_t shift =
        stack->thread == recorder->thread ? 0 : stack->paused_ticks - recorder->thread->paused_ticks;
    for (uint32_t i = 0; i < stack->count; i++) {
        struct call call = stack->frames[i].call;
        call.function |= is_inherited ? CALL_BORROWED : 0;
        shadow_resume(recorder, &call, is_inherited ? now : least(stack->frames[i].start_ticks + shift, now),
                      now);
    }
    /* It may have run while recording was stopped. */
    if (stack->stops != recorder->stops)
        shadow_give_up_above(recorder, recorder_floor(recorder), now);
    recorder->running = stack->bounds;
    if (recorder->home == stack)
        recorder->home = NULL;
    drop(stack);
}

const struct shadow_frame *parked_frames(const struct parked *stack, uint32_t *count)
{
    *count = stack->count;
    return stack->frames;
}
