#include "preload/stack/parked.h"

#include "preload/base/memory.h"
#include "preload/stack/frames.h"

enum { GRANULE_SHIFT = 13, OVERLAP_BYTES = 1 << 10, MOST_SEARCHED_BYTES = 1 << 20 };

_Static_assert(PARKED_REACH_BYTES <= 1 << GRANULE_SHIFT, "a search looks one granule to each side");

struct parked {
    struct parked *next; /* in its granule */
    uintptr_t sp;
    struct span bounds;
    bool is_listed;
    uint32_t count;
    uint64_t identity;                /* of the process that counted its calls */
    const struct dump_thread *thread; /* on whose clock they started */
    uint64_t paused_ticks;
    uint32_t stops; /* these two as the thread had seen them */
    uint32_t clears;
    struct frame frames[];
};

static struct table granules; /* -> struct parked */
static bool is_changing;

static uint64_t granule_of(uintptr_t sp)
{
    return (sp >> GRANULE_SHIFT) + 2;
}

static size_t bytes_for(uint32_t count)
{
    return sizeof(struct parked) + count * sizeof(struct frame);
}

static void set_granule(uint64_t granule, struct parked *first)
{
    is_changing = true;
    IN_ORDER();
    if (first)
        table_set(&granules, granule, first);
    else
        table_remove(&granules, granule);
    IN_ORDER();
    is_changing = false;
}

void parked_claim(struct parked *stack)
{
    lock_take();
    struct parked *first = stack->is_listed ? table_get(&granules, granule_of(stack->sp)) : NULL;
    if (first == stack)
        set_granule(granule_of(stack->sp), stack->next);
    for (; first; first = first->next)
        if (first->next == stack)
            first->next = stack->next;
    stack->is_listed = false;
}

/* Its calls stay open. */
static void drop(struct parked *stack)
{
    parked_claim(stack);
    memory_put(stack, bytes_for(stack->count));
}

static uintptr_t distance_to(const struct parked *stack, uintptr_t sp)
{
    uintptr_t outermost = greatest(stack->frames[0].call.sp, stack->sp);
    if (stack->bounds.high && !span_has(stack->bounds, sp))
        return UINTPTR_MAX;
    return sp < stack->sp ? stack->sp - sp : sp - least(sp, outermost);
}

static struct parked *nearest_to(uintptr_t sp)
{
    if (!__atomic_load_n(&granules.count, __ATOMIC_RELAXED))
        return NULL;
    lock_take();
    struct parked *nearest = NULL;
    uintptr_t least_distance = PARKED_REACH_BYTES;
    for (uint64_t granule = granule_of(sp) - 1; granule <= granule_of(sp) + 1; granule++) {
        for (struct parked *stack = table_get(&granules, granule); stack; stack = stack->next) {
            if (distance_to(stack, sp) < least_distance) {
                least_distance = distance_to(stack, sp);
                nearest = stack;
            }
        }
    }
    return nearest;
}

/* Two stacks cannot be in one place: the older was freed without finishing, and its memory used again. */
static void drop_overlapping(uintptr_t sp)
{
    for (struct parked *stale = NULL; (stale = nearest_to(sp)) && distance_to(stale, sp) < OVERLAP_BYTES;)
        drop(stale);
}

struct parked *parked_find(const struct recorder *recorder, uintptr_t sp)
{
    struct parked *nearest = nearest_to(sp);
    if (!nearest || !recorder_has_calls(recorder) || span_has(recorder->native, recorder->top->call.sp))
        return nearest;
    drop_overlapping(recorder->top->call.sp);
    drop_overlapping(recorder_floor(recorder)[1].call.sp);
    return nearest_to(sp);
}

void parked_forget_within(struct span bounds)
{
    uintptr_t low = greatest(bounds.low, bounds.high - least(bounds.high, MOST_SEARCHED_BYTES));
    for (uint64_t granule = granule_of(low); granules.count && granule <= granule_of(bounds.high);
         granule++) {
        lock_take();
        for (struct parked *stack = table_get(&granules, granule), *next = NULL; stack; stack = next) {
            next = stack->next;
            if (span_has(bounds, stack->sp))
                drop(stack);
        }
    }
}

static void list(struct parked *stack)
{
    drop_overlapping(stack->sp);
    stack->next = table_get(&granules, granule_of(stack->sp));
    stack->is_listed = true;
    set_granule(granule_of(stack->sp), stack);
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
    uint64_t now = frames_now(recorder);
    while (count--) {
        const struct frame *frame = frames_suspend(recorder, now);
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
    lock_take();
    uint64_t now = frames_now(recorder);
    bool is_inherited =
        stack->identity != recorder->tree.identity || stack->clears != recorder->thread->clears;
    uint64_t shift =
        stack->thread == recorder->thread ? 0 : stack->paused_ticks - recorder->thread->paused_ticks;
    for (uint32_t i = 0; i < stack->count; i++) {
        struct call call = stack->frames[i].call;
        call.function |= is_inherited ? FRAME_BORROWED : 0;
        frames_resume(recorder, &call, is_inherited ? now : least(stack->frames[i].start_ticks + shift, now),
                      now);
    }
    /* It may have run while recording was stopped. */
    if (stack->stops != recorder->stops)
        frames_give_up_above(recorder, recorder_floor(recorder), now);
    recorder->running = stack->bounds;
    if (recorder->home == stack)
        recorder->home = NULL;
    drop(stack);
}

const struct frame *parked_frames(const struct parked *stack, uint32_t *count)
{
    *count = stack->count;
    return stack->frames;
}

/* The child's fibers go on where they were, unless another thread was in the middle of the table. */
void parked_after_fork(void)
{
    if (is_changing)
        granules = (struct table){0};
    is_changing = false;
}
