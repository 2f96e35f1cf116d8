#include "preload/features/threshold/threshold.h"

#include "preload/code/rules.h"
#include "preload/config/settings.h"
#include "preload/outline/journal.h"
#include "preload/recorder/gaps.h"
#include "preload/tree/durations.h"

enum { FIRST_CAPACITY = 256, GREATEST_CAPACITY = 1 << 22 };

/* A call, or if it has no parent, a gap. */
struct held {
    dump_ref parent;
    union {
        struct ended_call call;
        struct {
            dump_ref node;
            dump_ref subject;
            uint64_t waited_ticks;
            uint64_t event_ticks;
            uint64_t blocked_ticks;
            uint64_t preempted_ticks;
        } gap;
    };
};

/* While the recorder is provisional, the call that was last named has not yet shown whether it is to be kept.
 */
struct pending {
    uint32_t depth; /* these two: of that call, which rules over all inside it */
    uint64_t start_ticks;
    uint64_t verdict_ticks; /* when it will be old enough */
    struct held *log;
    uint32_t count;
    uint32_t capacity;
};

static struct feature_state state = {.bytes = sizeof(struct pending)};

static struct pending *pending_of(const struct recorder *recorder)
{
    return feature_state_in(recorder, &state);
}

/* All calls of a function that is named must come here. */
static bool open_call(struct recorder *recorder)
{
    const struct shadow_frame *top = recorder->top;
    struct function *function = *settings.slower_than ? tree_function(&recorder->tree, &top->call) : NULL;
    uint64_t least_ticks = function ? rules_slower_than_ticks(function) : 0;
    if (function)
        store_flag(DUMP_HEADER_HAS_THRESHOLD | (least_ticks ? DUMP_HEADER_THRESHOLD_MET : 0));
    if (!least_ticks)
        return false;
    struct pending *pending = pending_of(recorder);
    bool is_inside = pending->depth && pending->depth < recorder_depth(recorder) &&
                     recorder->frames[pending->depth].start_ticks == pending->start_ticks;
    if (is_inside || top->node == &recorder->tree.dropped)
        return true;
    pending->depth = recorder_depth(recorder);
    pending->start_ticks = top->start_ticks;
    pending->verdict_ticks = top->start_ticks + least_ticks;
    pending->count = 0;
    IN_ORDER();
    recorder->is_provisional = true;
    return true;
}

static void move_call(struct dump_node *node, struct dump_node *parent, uint64_t ticks, int direction)
{
    node->calls += (uint64_t)direction;
    node->self_ticks += direction * (int64_t)ticks;
    parent->self_ticks -= direction * (int64_t)ticks;
}

static void add_gap(struct recorder *recorder, struct dump_node *node, const struct held *held)
{
    gaps_add_off_cpu(
        recorder, node,
        &(struct gap){.usage = {.blocked_ticks = held->gap.blocked_ticks,
                                .event_ticks = held->gap.event_ticks,
                                .preempted_ticks = held->gap.preempted_ticks},
                      .waited = {.subject = held->gap.subject, .ticks = held->gap.waited_ticks}});
}

static void keep(struct recorder *recorder)
{
    struct pending *pending = pending_of(recorder);
    critical_begin();
    recorder->is_provisional = false;
    for (const struct held *held = pending->log; held < pending->log + pending->count; held++) {
        if (!held->parent) {
            add_gap(recorder, tree_node_at(&recorder->tree, held->gap.node), held);
            continue;
        }
        struct dump_node *node = tree_node_at(&recorder->tree, held->call.node);
        move_call(node, tree_node_at(&recorder->tree, held->parent), held->call.ticks, 1);
        durations_add(&recorder->tree, node, held->call.ticks);
        FEATURES_TELL(call_ended, recorder, &held->call, NULL);
    }
}

/* The hooks of the calls that nobody will see still cost the program: the budget and the report must know. */
static void discard(struct recorder *recorder, struct dump_node *caller)
{
    struct pending *pending = pending_of(recorder);
    struct tree *tree = &recorder->tree;
    recorder->is_provisional = false;
    for (const struct held *held = pending->log; held < pending->log + pending->count; held++) {
        if (!held->parent) {
            add_gap(recorder, caller, held);
            tree_place(tree, tree_node_at(&recorder->tree, held->gap.node))->seen.gap_ticks = 0;
        } else if (settings.budget_ppm) {
            struct place *place = tree_place(tree, tree_node_at(&recorder->tree, held->call.node));
            place->reviewed_calls--;
            place->reviewed_ticks -= held->call.ticks;
        }
    }
    recorder->thread->own_ticks +=
        (uint64_t)(pending->count + 1) * DUMP_DROPPED_COST_FACTOR * store_header.call_cost_q8 >> 8;
    journal_forget(recorder, pending->start_ticks);
    store_count_caveat(DUMP_CAVEAT_UNDER_THRESHOLD, 1);
}

/* Keeps the undecided call, as it cannot be followed to its end. */
static void give_up(struct recorder *recorder)
{
    store_count_caveat(DUMP_CAVEAT_KEPT_EARLY,
                       recorder->thread->last_ticks <= pending_of(recorder)->verdict_ticks);
    keep(recorder);
}

static bool is_still_undecided(struct recorder *recorder)
{
    if (recorder->is_provisional && recorder->thread->last_ticks > pending_of(recorder)->verdict_ticks)
        keep(recorder);
    return recorder->is_provisional;
}

static bool grow(struct pending *pending)
{
    uint32_t capacity = pending->capacity ? 2 * pending->capacity : FIRST_CAPACITY;
    struct held *grown = capacity <= GREATEST_CAPACITY ? memory_get(capacity * sizeof *grown) : NULL;
    if (!grown)
        return false;
    __builtin_memcpy(grown, pending->log, pending->count * sizeof *grown);
    memory_put(pending->log, pending->capacity * sizeof *grown);
    pending->log = grown;
    pending->capacity = capacity;
    return true;
}

static bool hold(struct recorder *recorder, const struct held *held)
{
    struct pending *pending = pending_of(recorder);
    if (pending->count == pending->capacity && !grow(pending)) {
        give_up(recorder);
        return false;
    }
    pending->log[pending->count] = *held;
    IN_ORDER();
    pending->count++;
    return true;
}

static bool holds_call(struct recorder *recorder, const struct shadow_frame *frame)
{
    if (!is_still_undecided(recorder) || frame->node == &recorder->tree.dropped)
        return false;
    struct held held = {tree_ref(&recorder->tree, frame[-1].node), {recorder_ended_call(recorder, frame)}};
    if (held.call.depth < pending_of(recorder)->depth)
        discard(recorder, frame[-1].node);
    else if (!hold(recorder, &held))
        return false;
    move_call(frame->node, frame[-1].node, held.call.ticks, -1);
    return true;
}

static bool holds_gap(struct recorder *recorder, const struct dump_node *node, const struct gap *gap)
{
    struct held held = {.gap = {tree_ref(&recorder->tree, node), gap->waited.subject, gap->waited.ticks,
                                gap->usage.event_ticks, gap->usage.blocked_ticks,
                                gap->usage.preempted_ticks}};
    return is_still_undecided(recorder) && held.gap.node && hold(recorder, &held);
}

static void release(struct recorder *recorder)
{
    const struct pending *pending = pending_of(recorder);
    memory_put(pending->log, pending->capacity * sizeof *pending->log);
}

const struct feature threshold_feature = {.state = &state,
                                          .released = release,
                                          .call_opened = open_call,
                                          .holds_call = holds_call,
                                          .holds_gap = holds_gap,
                                          .settle = give_up};
