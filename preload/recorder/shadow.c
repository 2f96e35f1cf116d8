#include "preload/recorder/shadow.h"

#include "preload/base/memory.h"
#include "preload/recorder/feature.h"
#include "preload/recorder/gaps.h"
#include "preload/recorder/tags.h"
#include "preload/tree/durations.h"

enum { FIRST_CAPACITY = 64, SPARE_ROUTES = 4096, ROUTES_PER_NODE = 4 };

static size_t bytes_of(const struct recorder *recorder)
{
    return (size_t)(recorder->last + 1 - recorder->frames) * sizeof(struct shadow_frame);
}

bool shadow_create(struct recorder *recorder)
{
    recorder->frames = memory_get(FIRST_CAPACITY * sizeof(struct shadow_frame));
    if (!recorder->frames)
        return false;
    recorder->top = recorder->frames;
    recorder->last = recorder->frames + FIRST_CAPACITY - 1;
    recorder->top->node = &recorder->tree.floor;
    return true;
}

void shadow_release(struct recorder *recorder)
{
    memory_put(recorder->frames, bytes_of(recorder));
    tags_release(recorder);
}

static bool make_room(struct recorder *recorder)
{
    if (recorder->top + 1 < recorder->last)
        return true;
    size_t count = recorder_depth(recorder) + 2;
    struct shadow_frame *grown = memory_get(2 * bytes_of(recorder));
    if (!grown)
        return false;
    __builtin_memcpy(grown, recorder->frames, bytes_of(recorder));
    memory_put(recorder->frames, bytes_of(recorder));
    recorder->frames = grown;
    recorder->top = grown + count - 2;
    recorder->last = grown + 2 * count - 1;
    return true;
}

/* Pushes a frame that has not started. Returns NULL if there is no memory even for that. */
static struct shadow_frame *push(struct recorder *recorder, const struct call *call)
{
    if (!make_room(recorder))
        return NULL;
    ASSERT(recorder->top >= recorder->frames && recorder->top + 1 < recorder->last);
    struct place *place = tree_descend(&recorder->tree, recorder->frames, recorder->top, call);
    struct shadow_frame *frame = recorder->top + 1;
    frame->start_ticks = 0;
    frame->edge = NULL;
    frame->call = *call;
    recorder_push(recorder, frame, place ? place->node : &recorder->tree.dropped);
    return frame;
}

/* A hook learns of a stop as it begins. But a signal handler, or the scheduler, may hold it up for long after
 * that. */
static bool has_missed_stop(const struct recorder *recorder)
{
    return recorder->stops != __atomic_load_n(&store_header.control.stops, __ATOMIC_ACQUIRE) &&
           tree_is_own(&recorder->tree);
}

uint64_t shadow_stop_ticks(const struct recorder *recorder, uint64_t now)
{
    const struct dump_control *control = &store_header.control;
    uint64_t ticks =
        greatest(control->stops == recorder->stops + 1 ? control->stop_ticks : 0, recorder->handler_ticks);
    return greatest(least(ticks, now), recorder_last_ticks(recorder)) - recorder->thread->paused_ticks;
}

/* Gives the time since the last hook to `running`. The clock stands still during a pause. */
static uint64_t advance(struct recorder *recorder, struct shadow_frame *running)
{
    struct dump_thread *thread = recorder->thread;
    struct dump_node *node = running == recorder_floor(recorder) ? &recorder->tree.floor : running->node;
    uint64_t since_ticks = pause_since_ticks;
    uint64_t now = (since_ticks ? since_ticks : clock_ticks()) - thread->paused_ticks;
    uint64_t gap = now - thread->last_ticks;
    if (has_missed_stop(recorder)) {
        recorder_advance(thread, node, shadow_stop_ticks(recorder, now + thread->paused_ticks), INT64_MAX);
    } else if (!recorder_advance(thread, node, now, INT64_MAX)) {
        thread->paused_ticks += gap;
        /* A hook that a fork has interrupted may see the parent's later times. */
        store_count_caveat(DUMP_CAVEAT_CLOCK_STEP, tree_is_own(&recorder->tree));
    } else {
        gaps_look_back(recorder, running, gap);
    }
    return thread->last_ticks;
}

uint64_t shadow_now(struct recorder *recorder)
{
    return advance(recorder, recorder->top);
}

void shadow_end_gap(struct recorder *recorder, const struct wait *wait)
{
    recorder->blocking = wait;
    shadow_now(recorder);
    recorder->blocking = NULL;
}

void shadow_start(struct recorder *recorder)
{
    struct shadow_frame *frame = recorder->top;
    /* After a wait, the exit would otherwise find this in no cache. */
    __builtin_prefetch(recorder->tree.base + frame->node->histogram);
    recorder_start(recorder->thread, frame, frame->node, advance(recorder, frame - 1));
    frame->node->calls++;
}

static uint64_t shortcut_origin(const struct shadow_frame *caller, const struct call *call)
{
    return routes_origin((const void *)caller->call.function, caller->call.sp, call->sp);
}

/* Which unsplit node takes a call depends on the whole stack, so only the edge can be remembered. */
static void remember(struct recorder *recorder, const struct shadow_frame *frame)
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

/* Calls that were dropped for want of room, such as a server's main loop, may still be open when there is
 * room again. They become parents from now on, but stay uncounted. */
static void revive_dropped(struct recorder *recorder)
{
    struct shadow_frame *frame = recorder->top;
    critical_begin();
    uint64_t now = shadow_now(recorder);
    while (frame[-1].node == &recorder->tree.dropped)
        frame--;
    for (struct place *place;
         frame <= recorder->top &&
         (place = tree_descend(&recorder->tree, recorder->frames, frame - 1, &frame->call));
         frame++) {
        frame->call.function |= CALL_BORROWED;
        frame->node = place->node;
        frame->edge = NULL;
        recorder_start(recorder->thread, frame, frame->node, now);
    }
}

void shadow_open(struct recorder *recorder, const struct call *call, bool is_usual)
{
    if (recorder->top->node == &recorder->tree.dropped && store_header.full_errno && !store_is_full() &&
        !recorder->outer)
        revive_dropped(recorder);
    struct shadow_frame *frame = push(recorder, call);
    if (frame) {
        shadow_start(recorder);
        is_usual &= !FEATURES_ASK(call_opened, recorder);
    }
    if (!frame || frame->node == &recorder->tree.dropped)
        tree_drop(&recorder->tree, call);
    else if (is_usual && !recorder->outer)
        remember(recorder, frame);
}

bool shadow_is_usual(const struct recorder *recorder, const struct call *call)
{
    const struct shadow_frame *caller = recorder->top;
    return routes_find(&recorder->routes, routes_origin(caller->node, caller->call.sp, call->sp),
                       call->function) ||
           routes_find(&recorder->shortcuts, shortcut_origin(caller, call), call->function);
}

struct dump_node *shadow_unsplit_node(struct recorder *recorder)
{
    struct shadow_frame *caller = recorder->top;
    const struct call *call = &caller[1].call;
    if (!recorder->shortcuts.count || !(caller->node->flags & (DUMP_NODE_CUT | DUMP_NODE_UNSPLIT)) ||
        caller->node == &recorder->tree.dropped)
        return NULL;
    const struct route *shortcut =
        routes_find(&recorder->shortcuts, shortcut_origin(caller, call), call->function);
    return shortcut ? tree_unsplit_node(&recorder->tree, recorder->frames, caller, shortcut->edge) : NULL;
}

bool shadow_is_zone(struct recorder *recorder, const struct call *call)
{
    const struct function *function = tree_function(&recorder->tree, call);
    return function && function->kind;
}

void shadow_forget_routes(struct recorder *recorder)
{
    routes_clear(&recorder->routes);
    routes_clear(&recorder->shortcuts);
    table_clear(&recorder->ignored);
    table_clear(&recorder->jumps);
    table_clear(&recorder->probes);
}

/* Takes the top frame off the stack, as the call stops running on this thread. */
static struct shadow_frame *pop(struct recorder *recorder)
{
    ASSERT(recorder_has_calls(recorder));
    struct shadow_frame *frame = recorder->top--;
    IN_ORDER();
    frame->node->entered_ticks = ~recorder->thread->last_ticks;
    return frame;
}

/* The last step of ending a call: shadow_mend goes by that. */
static void set_current(struct recorder *recorder)
{
    IN_ORDER();
    recorder->thread->current = !recorder_has_calls(recorder) ? 0 : (dump_address)recorder->top->node;
}

/* The outer recorder will count a handler's time as the interrupted call's own. It will not if the handler
 * has forked, so that the outer recorder is the parent's, or if its figures are yet to be cleared. */
static void repay_interrupted(struct recorder *recorder, uint64_t ticks)
{
    if (!recorder->seeds || recorder_has_calls(recorder))
        return;
    bool is_counted = recorder->thread->owner && recorder->outer->thread->clears == recorder->thread->clears;
    if (is_counted)
        recorder->top->node->self_ticks -= (int64_t)ticks;
    for (struct shadow_frame *seed = recorder->top; !is_counted && seed > recorder->frames; seed--)
        seed->node->extra_ticks += (int64_t)ticks;
    recorder->outer->handler_ticks = recorder_last_ticks(recorder);
}

void shadow_announce_end(struct recorder *recorder, const struct shadow_frame *frame)
{
    struct ended_call call = recorder_ended_call(recorder, frame);
    if (recorder->tags)
        tags_end_call(recorder, frame, call.ticks);
    __typeof__(*recorder->dull) *dull =
        &recorder->dull[call.node / sizeof(struct dump_node) % RECORDER_DULL_NODES];
    if (!call.node || (dull->node == frame->node && call.ticks < dull->ticks &&
                       frame->start_ticks >= recorder->blocked_ticks))
        return;
    uint64_t ticks = UINT64_MAX;
    FEATURES_EACH(feature, call_ended) ticks = least(ticks, feature->call_ended(recorder, &call, frame));
    dull->ticks = 0;
    IN_ORDER();
    dull->node = frame->node;
    IN_ORDER();
    dull->ticks = ticks;
}

static void add_call(struct recorder *recorder, const struct shadow_frame *frame, uint64_t ticks)
{
    if (recorder->is_provisional && FEATURES_ASK(holds_call, recorder, frame))
        return;
    if (!durations_add_quickly(recorder->thread, frame->node, ticks))
        durations_add(&recorder->tree, frame->node, ticks);
    shadow_announce_end(recorder, frame);
}

uint32_t shadow_close_above(struct recorder *recorder, struct shadow_frame *survivor)
{
    uint32_t count = (uint32_t)(recorder->top - survivor);
    uint64_t now = count ? shadow_now(recorder) : 0;
    if (has_missed_stop(recorder))
        shadow_give_up_above(recorder, survivor, now);
    while (recorder->top > survivor) {
        struct shadow_frame *frame = pop(recorder);
        uint64_t ticks = now - frame->start_ticks;
        if (frame->call.function & CALL_BORROWED)
            frame->node->extra_ticks += (int64_t)ticks;
        else
            add_call(recorder, frame, ticks);
        repay_interrupted(recorder, ticks);
        set_current(recorder);
    }
    return count;
}

const struct shadow_frame *shadow_suspend(struct recorder *recorder, uint64_t now)
{
    if (recorder->is_provisional)
        FEATURES_TELL(settle, recorder);
    struct shadow_frame *frame = pop(recorder);
    frame->node->extra_ticks += (int64_t)(now - frame->start_ticks);
    repay_interrupted(recorder, now - frame->start_ticks);
    set_current(recorder);
    return frame;
}

void shadow_give_up_above(struct recorder *recorder, struct shadow_frame *survivor, uint64_t end_ticks)
{
    if (recorder->top > survivor)
        recorder_advance(recorder->thread, recorder->top->node, end_ticks, INT64_MAX);
    while (recorder->top > survivor) {
        const struct shadow_frame *frame = shadow_suspend(recorder, end_ticks);
        if (!(frame->call.function & CALL_BORROWED))
            durations_add_untimed(&recorder->tree, frame->node);
    }
}

void shadow_resume(struct recorder *recorder, const struct call *call, uint64_t start_ticks, uint64_t now)
{
    repay_interrupted(recorder, start_ticks - now);
    struct shadow_frame *frame = push(recorder, call);
    if (!frame)
        return;
    frame->node->extra_ticks -= (int64_t)(now - start_ticks);
    recorder_start(recorder->thread, frame, frame->node, start_ticks);
}

static bool is_copy_of(const struct shadow_frame *seed, const struct shadow_frame *original)
{
    return seed->start_ticks && seed->start_ticks == original->start_ticks &&
           seed->call.function == (original->call.function | CALL_BORROWED);
}

/* Seeds stay from one signal to the next, so that a deep stack is not copied whole each time. */
void shadow_seed(struct recorder *recorder)
{
    const struct recorder *outer = recorder->outer;
    uint32_t depth = has_missed_stop(outer) ? 0 : recorder_depth(outer);
    uint32_t kept = (uint32_t)least(recorder->seeds, depth);
    while (kept && !is_copy_of(&recorder->frames[kept], &outer->frames[kept]))
        kept--;
    recorder->top = recorder->frames + kept;
    while (kept++ < depth) {
        struct call call = outer->frames[kept].call;
        call.function |= CALL_BORROWED;
        struct shadow_frame *seed = push(recorder, &call);
        if (!seed)
            break;
        seed->start_ticks = outer->frames[kept].start_ticks;
    }
    recorder->seeds = recorder_depth(recorder);
    recorder->native = outer->native;
    recorder->running = outer->running;
}

void shadow_mend(struct recorder *recorder, uintptr_t hook_sp)
{
    struct shadow_frame *top = recorder->top;
    recorder->blocking = NULL;
    bool was_entering_top =
        top > recorder_floor(recorder) && top->call.sp == hook_sp && top->call.site == call_site_at(hook_sp);
    if (was_entering_top) {
        uint64_t last_ticks = recorder->thread->last_ticks;
        top->node->calls += top->start_ticks != last_ticks || top->node->entered_ticks != last_ticks;
        recorder_start(recorder->thread, top, top->node, last_ticks);
    } else if (top[1].start_ticks && top[1].node->entered_ticks == top[1].start_ticks) {
        recorder->top++;
        shadow_close_above(recorder, top);
    } else if (top[1].node && recorder->thread->current == (dump_address)top[1].node) {
        durations_add_untimed(&recorder->tree, top[1].node);
        set_current(recorder);
    }
}
