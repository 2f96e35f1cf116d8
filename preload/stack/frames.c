#include "preload/stack/frames.h"

#include "preload/base/memory.h"
#include "preload/stats/durations.h"

enum { FIRST_CAPACITY = 64, SPARE_ROUTES = 4096, ROUTES_PER_NODE = 4 };

static size_t bytes_of(const struct recorder *recorder)
{
    return (size_t)(recorder->last + 1 - recorder->frames) * sizeof(struct frame);
}

bool frames_create(struct recorder *recorder)
{
    recorder->frames = memory_get(FIRST_CAPACITY * sizeof(struct frame));
    if (!recorder->frames)
        return false;
    recorder->top = recorder->frames;
    recorder->last = recorder->frames + FIRST_CAPACITY - 1;
    recorder->top->node = &recorder->tree.floor;
    return true;
}

void frames_release(struct recorder *recorder)
{
    memory_put(recorder->frames, bytes_of(recorder));
}

static bool make_room(struct recorder *recorder)
{
    if (recorder->top < recorder->last)
        return true;
    size_t count = recorder_depth(recorder) + 1;
    struct frame *grown = memory_get(2 * bytes_of(recorder));
    if (!grown)
        return false;
    __builtin_memcpy(grown, recorder->frames, bytes_of(recorder));
    frames_release(recorder);
    recorder->frames = grown;
    recorder->top = grown + count - 1;
    recorder->last = grown + 2 * count - 1;
    return true;
}

/* Pushes a frame that has not started. Returns NULL if there is no memory even for that. */
static struct frame *push(struct recorder *recorder, const struct call *call)
{
    if (!make_room(recorder))
        return NULL;
    struct place *place = tree_descend(&recorder->tree, recorder->frames, recorder->top, call);
    return recorder_push(recorder, recorder->top, *call, place ? place->node : &recorder->tree.dropped,
                         place ? place->ref : 0);
}

uint64_t frames_now(struct recorder *recorder)
{
    bool is_idle = recorder->top == recorder_floor(recorder);
    return recorder_advance(recorder->thread, is_idle ? &recorder->tree.floor : recorder->top->node,
                            recorder_ticks());
}

void frames_open(struct recorder *recorder, const struct call *call, bool is_usual)
{
    struct frame *frame = push(recorder, call);
    if (!frame || !frame->ref)
        store_doubt(DUMP_DOUBT_NO_ROOM, 1);
    if (!frame)
        return;
    struct frame *caller = frame - 1;
    frame->node->calls++;
    struct dump_node *running = caller == recorder_floor(recorder) ? &recorder->tree.floor : caller->node;
    /* Which unsplit node takes a call depends on the whole stack, so no route leads to one. */
    if (is_usual && frame->ref && !(frame->node->flags & DUMP_NODE_UNSPLIT)) {
        struct route route = {call->function, caller->call.sp - call->sp, (dump_ref)caller->ref,
                              (dump_ref)frame->ref, frame->node};
        routes_add(&recorder->routes, route, SPARE_ROUTES + ROUTES_PER_NODE * recorder->tree.node_count);
    }
    uint64_t now = recorder_advance(recorder->thread, running, recorder_ticks());
    recorder_start(recorder->thread, frame, frame->node, (dump_ref)frame->ref, now);
}

/* Takes the top frame off the stack, as the call stops running on this thread. */
static struct frame *pop(struct recorder *recorder)
{
    struct frame *frame = recorder->top--;
    IN_ORDER();
    frame->node->entered_ticks = 0;
    recorder->thread->current = recorder->top == recorder_floor(recorder) ? 0 : (dump_ref)recorder->top->ref;
    return frame;
}

/* The outer recorder will count a handler's time as the interrupted call's own. */
static void repay_interrupted(struct recorder *recorder, uint64_t ticks)
{
    if (recorder->seeds && recorder->top == recorder_floor(recorder))
        recorder->top->node->self_ticks -= (int64_t)ticks;
}

uint32_t frames_close_above(struct recorder *recorder, struct frame *survivor)
{
    uint32_t count = (uint32_t)(recorder->top - survivor);
    uint64_t now = count ? frames_now(recorder) : 0;
    while (recorder->top > survivor) {
        struct frame *frame = pop(recorder);
        uint64_t ticks = now - frame->start_ticks;
        if (frame->call.function & FRAME_BORROWED)
            frame->node->extra_ticks += (int64_t)ticks;
        else if (!durations_add_quickly(recorder->base, frame->node, ticks))
            durations_add(&recorder->tree, frame->node, ticks);
        repay_interrupted(recorder, ticks);
    }
    return count;
}

const struct frame *frames_suspend(struct recorder *recorder, uint64_t now)
{
    struct frame *frame = pop(recorder);
    frame->node->extra_ticks += (int64_t)(now - frame->start_ticks);
    repay_interrupted(recorder, now - frame->start_ticks);
    return frame;
}

void frames_resume(struct recorder *recorder, const struct call *call, uint64_t start_ticks, uint64_t now)
{
    repay_interrupted(recorder, start_ticks - now);
    struct frame *frame = push(recorder, call);
    if (!frame)
        return;
    frame->node->extra_ticks -= (int64_t)(now - start_ticks);
    recorder_start(recorder->thread, frame, frame->node, (dump_ref)frame->ref, start_ticks);
}

static bool is_copy_of(const struct frame *seed, const struct frame *original)
{
    return seed->start_ticks && seed->start_ticks == original->start_ticks &&
           seed->call.function == (original->call.function | FRAME_BORROWED);
}

/* Seeds stay from one signal to the next, so that a deep stack is not copied whole each time. */
void frames_seed(struct recorder *recorder)
{
    const struct recorder *outer = recorder->outer;
    uint32_t depth = recorder_depth(outer);
    uint32_t kept = (uint32_t)least(recorder->seeds, depth);
    while (kept && !is_copy_of(&recorder->frames[kept], &outer->frames[kept]))
        kept--;
    recorder->top = recorder->frames + kept;
    while (kept++ < depth) {
        struct call call = outer->frames[kept].call;
        call.function |= FRAME_BORROWED;
        struct frame *seed = push(recorder, &call);
        if (!seed)
            break;
        seed->start_ticks = outer->frames[kept].start_ticks;
    }
    recorder->seeds = recorder_depth(recorder);
    recorder->native = outer->native;
    recorder->running = outer->running;
}

void frames_mend(struct recorder *recorder)
{
    struct frame *top = recorder->top;
    struct dump_thread *thread = recorder->thread;
    if (top > recorder_floor(recorder) && !top->start_ticks) {
        recorder_start(thread, top, top->node, (dump_ref)top->ref, thread->last_ticks);
    } else if (top < recorder->last && top[1].ref && top[1].start_ticks &&
               top[1].node->entered_ticks == top[1].start_ticks) {
        recorder->top++;
        frames_close_above(recorder, top);
    }
}
