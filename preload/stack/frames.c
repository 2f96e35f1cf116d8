#include "preload/stack/frames.h"

#include "preload/base/memory.h"
#include "preload/capture/capture.h"
#include "preload/sites/functions.h"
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
    if (recorder->top + 1 < recorder->last)
        return true;
    size_t count = recorder_depth(recorder) + 2;
    struct frame *grown = memory_get(2 * bytes_of(recorder));
    if (!grown)
        return false;
    __builtin_memcpy(grown, recorder->frames, bytes_of(recorder));
    frames_release(recorder);
    recorder->frames = grown;
    recorder->top = grown + count - 2;
    recorder->last = grown + 2 * count - 1;
    return true;
}

/* Pushes a frame that has not started. Returns NULL if there is no memory even for that. */
static struct frame *push(struct recorder *recorder, const struct call *call)
{
    if (!make_room(recorder))
        return NULL;
    struct place *place = tree_descend(&recorder->tree, recorder->frames, recorder->top, call);
    struct frame *frame = recorder->top + 1;
    frame->start_ticks = 0;
    frame->edge = NULL;
    frame->call = *call;
    recorder_push(recorder, frame, place ? place->node : &recorder->tree.dropped);
    return frame;
}

/* Gives the time since the last hook to `running`. The clock stands still during a pause. */
static uint64_t advance(struct recorder *recorder, struct frame *running)
{
    struct dump_thread *thread = recorder->thread;
    struct dump_node *node = running == recorder_floor(recorder) ? &recorder->tree.floor : running->node;
    uint64_t since_ticks = pause_since_ticks;
    uint64_t now = (since_ticks ? since_ticks : clock_ticks()) - thread->paused_ticks;
    uint64_t gap = now - thread->last_ticks;
    if (recorder_advance(thread, node, now, INT64_MAX)) {
        if (gap >= recorder->long_gap_ticks)
            capture_gap(recorder, running, gap);
    } else {
        thread->paused_ticks += gap;
        store_doubt(DUMP_DOUBT_CLOCK_STEP, 1);
    }
    return thread->last_ticks;
}

uint64_t frames_now(struct recorder *recorder)
{
    return advance(recorder, recorder->top);
}

void frames_start(struct recorder *recorder)
{
    struct frame *frame = recorder->top;
    recorder_start(recorder->thread, frame, frame->node, advance(recorder, frame - 1));
    frame->node->calls++;
}

static uint64_t shortcut_origin(const struct frame *caller, const struct call *call)
{
    return routes_origin((const void *)caller->call.function, caller->call.sp, call->sp);
}

/* Which unsplit node takes a call depends on the whole stack, so only the edge can be remembered. */
static void remember(struct recorder *recorder, const struct frame *frame)
{
    struct route route = {.function = frame->call.function};
    bool is_unsplit = frame->node->flags & DUMP_NODE_UNSPLIT;
    if (is_unsplit) {
        route.origin = shortcut_origin(frame - 1, &frame->call);
        route.edge = tree_edge(&recorder->tree, frame->node->parent, frame->node->function);
    } else {
        route.origin = routes_origin(frame[-1].node, frame[-1].call.sp, frame->call.sp);
        route.node = frame->node;
    }
    routes_add(is_unsplit ? &recorder->shortcuts : &recorder->routes, &route,
               SPARE_ROUTES + ROUTES_PER_NODE * recorder->tree.node_count);
}

void frames_open(struct recorder *recorder, const struct call *call, bool is_usual)
{
    struct frame *frame = push(recorder, call);
    if (frame) {
        frames_start(recorder);
        is_usual &= !sift_open(recorder);
    }
    if (!frame || frame->node == &recorder->tree.dropped)
        tree_drop(&recorder->tree, call);
    else if (is_usual && !recorder->outer)
        remember(recorder, frame);
}

bool frames_is_usual(const struct recorder *recorder, const struct call *call)
{
    const struct frame *caller = recorder->top;
    return routes_find(&recorder->routes, routes_origin(caller->node, caller->call.sp, call->sp),
                       call->function) ||
           routes_find(&recorder->shortcuts, shortcut_origin(caller, call), call->function);
}

struct dump_node *frames_unsplit_node(struct recorder *recorder)
{
    struct frame *caller = recorder->top;
    const struct call *call = &caller[1].call;
    if (!recorder->shortcuts.count || !(caller->node->flags & (DUMP_NODE_CUT | DUMP_NODE_UNSPLIT)) ||
        caller->node == &recorder->tree.dropped)
        return NULL;
    const struct route *shortcut =
        routes_find(&recorder->shortcuts, shortcut_origin(caller, call), call->function);
    return shortcut ? tree_unsplit_node(&recorder->tree, recorder->frames, caller, shortcut->edge) : NULL;
}

bool frames_is_zone(struct recorder *recorder, const struct call *call)
{
    const struct function *function = tree_function(&recorder->tree, call);
    return function && function->kind;
}

void frames_forget_routes(struct recorder *recorder)
{
    routes_clear(&recorder->routes);
    routes_clear(&recorder->shortcuts);
    table_clear(&recorder->ignored);
}

/* Takes the top frame off the stack, as the call stops running on this thread. */
static struct frame *pop(struct recorder *recorder)
{
    struct frame *frame = recorder->top--;
    IN_ORDER();
    frame->node->entered_ticks = ~recorder->thread->last_ticks;
    return frame;
}

/* The last step of ending a call: frames_mend goes by that. */
static void set_current(struct recorder *recorder)
{
    IN_ORDER();
    recorder->thread->current = !recorder_has_calls(recorder) ? 0 : (dump_address)recorder->top->node;
}

/* The outer recorder will count a handler's time as the interrupted call's own; unless the handler has
 * forked, and the outer recorder is the parent's. */
static void repay_interrupted(struct recorder *recorder, uint64_t ticks)
{
    if (!recorder->seeds || recorder_has_calls(recorder))
        return;
    if (recorder->thread->owner)
        recorder->top->node->self_ticks -= (int64_t)ticks;
    for (struct frame *seed = recorder->top; !recorder->thread->owner && seed > recorder->frames; seed--)
        seed->node->extra_ticks += (int64_t)ticks;
}

static void add_call(struct recorder *recorder, const struct frame *frame, uint64_t ticks)
{
    if (recorder->sift.is_undecided && sift_holds_call(recorder, frame))
        return;
    if (!durations_add_quickly(recorder->thread, frame->node, ticks))
        durations_add(&recorder->tree, frame->node, ticks);
    capture_call(recorder, frame);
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
        else
            add_call(recorder, frame, ticks);
        repay_interrupted(recorder, ticks);
        set_current(recorder);
    }
    return count;
}

const struct frame *frames_suspend(struct recorder *recorder, uint64_t now)
{
    sift_give_up(recorder);
    struct frame *frame = pop(recorder);
    frame->node->extra_ticks += (int64_t)(now - frame->start_ticks);
    repay_interrupted(recorder, now - frame->start_ticks);
    set_current(recorder);
    return frame;
}

void frames_give_up_above(struct recorder *recorder, struct frame *survivor, uint64_t end_ticks)
{
    if (recorder->top > survivor)
        recorder_advance(recorder->thread, recorder->top->node, end_ticks, INT64_MAX);
    while (recorder->top > survivor) {
        const struct frame *frame = frames_suspend(recorder, end_ticks);
        if (!(frame->call.function & FRAME_BORROWED))
            durations_add_untimed(&recorder->tree, frame->node);
    }
}

void frames_resume(struct recorder *recorder, const struct call *call, uint64_t start_ticks, uint64_t now)
{
    repay_interrupted(recorder, start_ticks - now);
    struct frame *frame = push(recorder, call);
    if (!frame)
        return;
    frame->node->extra_ticks -= (int64_t)(now - start_ticks);
    recorder_start(recorder->thread, frame, frame->node, start_ticks);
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

void frames_mend(struct recorder *recorder, uintptr_t hook_sp)
{
    struct frame *top = recorder->top;
    bool was_entering_top =
        top > recorder_floor(recorder) && top->call.sp == hook_sp && top->call.site == hooks_site_at(hook_sp);
    if (was_entering_top) {
        uint64_t last_ticks = recorder->thread->last_ticks;
        top->node->calls += top->start_ticks != last_ticks || top->node->entered_ticks != last_ticks;
        recorder_start(recorder->thread, top, top->node, last_ticks);
    } else if (top[1].start_ticks && top[1].node->entered_ticks == top[1].start_ticks) {
        recorder->top++;
        frames_close_above(recorder, top);
    } else if (top[1].node && recorder->thread->current == (dump_address)top[1].node) {
        durations_add_untimed(&recorder->tree, top[1].node);
        set_current(recorder);
    }
}
