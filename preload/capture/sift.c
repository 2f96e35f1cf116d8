#include "preload/capture/sift.h"

#include "preload/capture/capture.h"
#include "preload/patch/wishes.h"
#include "preload/process/settings.h"
#include "preload/stats/durations.h"

enum { FIRST_CAPACITY = 256, GREATEST_CAPACITY = 1 << 22 };

/* A call, or if it has no parent, a gap. */
struct held {
    dump_ref parent;
    union {
        struct ended_call call;
        struct {
            dump_ref node;
            bool is_event;
            uint64_t blocked_ticks;
            uint64_t preempted_ticks;
        } gap;
    };
};

static struct dump_node *node_at(const struct recorder *recorder, dump_ref ref)
{
    return (struct dump_node *)(recorder->tree.base + ref);
}

bool sift_open(struct recorder *recorder)
{
    const struct frame *top = recorder->top;
    struct function *function = *settings.slower_than ? tree_function(&recorder->tree, &top->call) : NULL;
    uint64_t least_ticks = function ? wishes_slower_than_ticks(function) : 0;
    if (function)
        store_flag(DUMP_HEADER_SIFTING | (least_ticks ? DUMP_HEADER_SIFT_MET : 0));
    if (!least_ticks)
        return false;
    struct sift *sift = &recorder->sift;
    bool is_inside = sift->depth && sift->depth < recorder_depth(recorder) &&
                     recorder->frames[sift->depth].start_ticks == sift->start_ticks;
    if (is_inside || top->node == &recorder->tree.dropped)
        return true;
    sift->depth = recorder_depth(recorder);
    sift->start_ticks = top->start_ticks;
    sift->verdict_ticks = top->start_ticks + least_ticks;
    sift->count = 0;
    IN_ORDER();
    sift->is_undecided = true;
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
    capture_add_off_cpu(&recorder->tree, node,
                        &(struct dump_usage){.blocked_ticks = held->gap.blocked_ticks,
                                             .event_ticks = held->gap.is_event ? held->gap.blocked_ticks : 0,
                                             .preempted_ticks = held->gap.preempted_ticks});
}

static void keep(struct recorder *recorder)
{
    struct sift *sift = &recorder->sift;
    lock_take();
    sift->is_undecided = false;
    for (const struct held *held = sift->log; held < sift->log + sift->count; held++) {
        if (!held->parent) {
            add_gap(recorder, node_at(recorder, held->gap.node), held);
            continue;
        }
        struct dump_node *node = node_at(recorder, held->call.node);
        move_call(node, node_at(recorder, held->parent), held->call.ticks, 1);
        durations_add(&recorder->tree, node, held->call.ticks);
        capture_trace(recorder, &held->call);
    }
}

/* The hooks of the calls that nobody will see still cost the program: the budget and the report must know. */
static void discard(struct recorder *recorder, struct dump_node *caller)
{
    struct sift *sift = &recorder->sift;
    struct tree *tree = &recorder->tree;
    sift->is_undecided = false;
    for (const struct held *held = sift->log; held < sift->log + sift->count; held++) {
        if (!held->parent) {
            add_gap(recorder, caller, held);
            tree_place(tree, node_at(recorder, held->gap.node))->seen.gap_ticks = 0;
        } else if (settings.budget_ppm) {
            tree_place(tree, node_at(recorder, held->call.node))->edge->callee->unseen_calls++;
            tree->has_unseen_calls = true;
        }
    }
    recorder->thread->own_ticks +=
        (uint64_t)(sift->count + 1) * DUMP_DROPPED_COST_FACTOR * store_header.call_cost_q8 >> 8;
    journal_forget(&recorder->journal, sift->start_ticks);
    store_doubt(DUMP_DOUBT_SIFTED_OUT, 1);
}

void sift_give_up(struct recorder *recorder)
{
    if (!recorder->sift.is_undecided)
        return;
    store_doubt(DUMP_DOUBT_UNSIFTED, recorder->thread->last_ticks <= recorder->sift.verdict_ticks);
    keep(recorder);
}

static bool is_still_undecided(struct recorder *recorder)
{
    if (recorder->sift.is_undecided && recorder->thread->last_ticks > recorder->sift.verdict_ticks)
        keep(recorder);
    return recorder->sift.is_undecided;
}

static bool grow(struct sift *sift)
{
    uint32_t capacity = sift->capacity ? 2 * sift->capacity : FIRST_CAPACITY;
    struct held *grown = capacity <= GREATEST_CAPACITY ? memory_get(capacity * sizeof *grown) : NULL;
    if (!grown)
        return false;
    __builtin_memcpy(grown, sift->log, sift->count * sizeof *grown);
    sift_release(sift);
    sift->log = grown;
    sift->capacity = capacity;
    return true;
}

static bool hold(struct recorder *recorder, const struct held *held)
{
    struct sift *sift = &recorder->sift;
    if (sift->count == sift->capacity && !grow(sift)) {
        sift_give_up(recorder);
        return false;
    }
    sift->log[sift->count] = *held;
    IN_ORDER();
    sift->count++;
    return true;
}

bool sift_holds_call(struct recorder *recorder, const struct frame *frame)
{
    if (!is_still_undecided(recorder) || frame->node == &recorder->tree.dropped)
        return false;
    struct held held = {tree_ref(&recorder->tree, frame[-1].node), {recorder_ended_call(recorder, frame)}};
    if (held.call.depth < recorder->sift.depth)
        discard(recorder, frame[-1].node);
    else if (!hold(recorder, &held))
        return false;
    move_call(frame->node, frame[-1].node, held.call.ticks, -1);
    return true;
}

bool sift_holds_gap(struct recorder *recorder, const struct dump_node *node, const struct dump_usage *usage)
{
    struct held held = {.gap = {tree_ref(&recorder->tree, node), usage->event_ticks, usage->blocked_ticks,
                                usage->preempted_ticks}};
    return is_still_undecided(recorder) && held.gap.node && hold(recorder, &held);
}

void sift_release(struct sift *sift)
{
    memory_put(sift->log, sift->capacity * sizeof *sift->log);
}
