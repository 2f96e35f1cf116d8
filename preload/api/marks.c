#include "preload/api/marks.h"

#include "preload/api/reel.h"
#include "preload/capture/slow.h"
#include "preload/capture/usage.h"
#include "preload/events.h"
#include "preload/patch/retire.h"
#include "preload/sites/functions.h"
#include "preload/stack/frames.h"
#include "preload/stats/annexes.h"
#include "preload/stats/durations.h"

/* A mark closes the journal's window only after a frame of this part of one, which costs 1% at most. */
enum { WINDOW_DIVISOR = 4 };

/* A recorder's frames of one name. */
struct loop {
    const struct function *function;
    struct dump_node *nodes[DUMP_MEASURE_GPU + 1];
    struct dump_frames *reel; /* or NULL */
    const void *records[DUMP_FRAMES_KEPT];

    /* As the frame under way began. */
    uint64_t number;
    uint32_t tid, stops, clears;
    uint64_t start_ticks;
    int64_t floor_ticks;
    struct dump_usage usage;
};

/* Counted while paused too, so that numbers stay in step with the program's own. */
static _Thread_local struct name {
    uint64_t hash;
    uint64_t marks;
} names[DUMP_FRAME_NAMES];
static _Thread_local uint64_t passed;

uint64_t marks_passed(void)
{
    return passed;
}

/* Returns NULL if the thread has too many. */
static const struct name *count_mark(const char *text)
{
    uint64_t hash = functions_hash(DUMP_KIND_FRAME, text);
    struct name *name = names;
    while (name->marks && name->hash != hash)
        if (++name == names + DUMP_FRAME_NAMES)
            return NULL;
    *name = (struct name){hash, name->marks + 1};
    passed++;
    return name;
}

static struct dump_node *node_of(struct recorder *recorder, struct loop *loop, enum dump_measure measure)
{
    if (!loop->nodes[measure])
        loop->nodes[measure] = tree_measure(&recorder->tree, NULL, loop->function->ref, measure);
    return loop->nodes[measure];
}

static void add_duration(struct recorder *recorder, struct loop *loop, enum dump_measure measure,
                         uint64_t ticks)
{
    struct dump_node *node = node_of(recorder, loop, measure);
    if (node)
        durations_add(&recorder->tree, node, ticks);
}

/* A later tenant of the recorder may have another name in this place. Returns NULL if there is no room. */
static struct loop *loop_of(struct recorder *recorder, const struct cygprof_site_ *site, size_t place)
{
    struct tree *tree = &recorder->tree;
    struct function *function = tree_function(tree, &(struct call){.function = (uintptr_t)site});
    struct loop *loop = recorder->loops[place];
    if (loop && loop->function == function)
        return loop;
    if (!function || !functions_record(function) ||
        (!loop && !(loop = arena_get(&tree->arena, sizeof *loop))))
        return NULL;
    recorder->loops[place] = loop;
    *loop = (struct loop){0};
    struct dump_node *node = tree_measure(tree, NULL, function->ref, DUMP_MEASURE_FRAME);
    if (!node)
        return NULL;
    loop->nodes[DUMP_MEASURE_FRAME] = node;
    loop->reel = annexes_get(tree, node, DUMP_ANNEX_FRAMES);
    IN_ORDER();
    loop->function = function;
    return loop;
}

static void settle_gpu(struct recorder *recorder, struct loop *loop, const struct dump_frame *frame)
{
    if (!frame->number || !frame->gpu_zone || frame->gpu_lacking)
        return;
    add_duration(recorder, loop, DUMP_MEASURE_GPU, frame->gpu_ticks);
    reel_keep_again(loop->reel, frame);
}

/* The journal knows only what happened inside calls. The rest becomes an item for the frame's own node, in
 * place of the smallest. */
static void complete_record(struct dump_slow_call *record, const struct dump_usage *usage,
                            uint64_t floor_ticks)
{
    struct dump_item *last = &record->items[DUMP_SLOW_ITEMS - 1];
    if (floor_ticks > last->self_ticks)
        *last = (struct dump_item){
            .node = record->node,
            .faults = (uint32_t)least(excess(usage->faults, record->usage.faults), UINT32_MAX),
            .blocked_ticks = excess(usage->blocked_ticks, record->usage.blocked_ticks),
            .preempted_ticks = excess(usage->preempted_ticks, record->usage.preempted_ticks),
            .self_ticks = floor_ticks,
            .first_ticks = record->start_ticks};
    uint64_t event_ticks = record->usage.event_ticks;
    record->usage = *usage;
    record->usage.event_ticks = event_ticks;
}

static void end_frame(struct recorder *recorder, struct loop *loop, uint64_t ticks)
{
    struct dump_usage usage = usage_since(&loop->usage);
    uint64_t cpu_ticks = excess(ticks, usage.blocked_ticks + usage.preempted_ticks);
    uint64_t floor_ticks = least((uint64_t)(recorder->tree.floor.self_ticks - loop->floor_ticks), ticks);
    struct dump_node *node = loop->nodes[DUMP_MEASURE_FRAME];
    node->self_ticks += (int64_t)floor_ticks;
    add_duration(recorder, loop, DUMP_MEASURE_FRAME, ticks);
    if (!(store_header.flags & DUMP_HEADER_NO_USAGE)) {
        add_duration(recorder, loop, DUMP_MEASURE_CPU, cpu_ticks);
        add_duration(recorder, loop, DUMP_MEASURE_BLOCKED, least(usage.blocked_ticks, ticks));
    }
    struct slow_span span = {node, recorder->top, loop->start_ticks, loop->number};
    struct dump_slow_call *record = ticks >= slow_least_ticks ? slow_offer(recorder, &span) : NULL;
    if (record)
        complete_record(record, &usage, floor_ticks);

    struct dump_frame *frame = loop->reel ? reel_latest(loop->reel) : NULL;
    if (!frame)
        return;
    frame->ticks = ticks;
    frame->cpu_ticks = cpu_ticks;
    IN_ORDER();
    frame->number = loop->number;
    if (record)
        reel_keep(loop->reel, frame, record, loop->records);
    settle_gpu(recorder, loop, frame);
}

static void mark(struct recorder *recorder, struct loop *loop, const struct name *name)
{
    const struct dump_thread *thread = recorder->thread;
    struct journal *journal = &recorder->journal;
    retire_drop_frames(recorder);
    uint64_t now = frames_now(recorder);
    pause_begin();
    bool is_whole = loop->number + 1 == name->marks && loop->tid == thread->tid &&
                    loop->stops == recorder->stops && loop->clears == thread->clears;
    if ((!is_whole || now - loop->start_ticks >= journal->length_ticks / WINDOW_DIVISOR) &&
        !recorder->sift.is_undecided)
        journal_close_window(recorder, recorder->top);
    /* A handler that jumps out of what follows costs a frame, and cannot have it counted twice. */
    loop->tid = 0;
    if (is_whole)
        end_frame(recorder, loop, now - loop->start_ticks);

    if (loop->reel)
        reel_begin(loop->reel, now + thread->paused_ticks, thread->tid);
    loop->number = name->marks;
    loop->stops = recorder->stops;
    loop->clears = thread->clears;
    journal->marks[name - names] = loop->start_ticks = now;
    loop->floor_ticks = recorder->tree.floor.self_ticks;
    loop->usage = usage_since(&(struct dump_usage){0});
    IN_ORDER();
    loop->tid = thread->tid;
}

void marks_frame(const struct cygprof_site_ *site)
{
    const struct name *name = count_mark(site->name);
    struct event event;
    if (!events_begin_site(&event, site, (uintptr_t)__builtin_dwarf_cfa()))
        return;
    struct loop *loop = name && !event.level ? loop_of(event.recorder, site, (size_t)(name - names)) : NULL;
    if (loop)
        mark(event.recorder, loop, name);
    else
        store_doubt(DUMP_DOUBT_MARK_DROPPED, 1);
    events_end(event);
}

static bool has_own_reel(const struct recorder *recorder, const struct loop *loop)
{
    return loop && loop->reel && loop->tid == recorder->thread->tid;
}

void marks_expect_gpu(const struct recorder *recorder)
{
    for (struct loop *const *loop = recorder->loops; loop < recorder->loops + DUMP_FRAME_NAMES; loop++) {
        struct dump_frame *frame = has_own_reel(recorder, *loop) ? reel_latest((*loop)->reel) : NULL;
        if (frame && frame->gpu_lacking < UINT32_MAX)
            frame->gpu_lacking++;
    }
}

void marks_add_gpu(struct recorder *recorder, const struct gpu_result *result)
{
    for (struct loop **loop = recorder->loops; loop < recorder->loops + DUMP_FRAME_NAMES; loop++) {
        struct dump_frame *frame =
            has_own_reel(recorder, *loop) ? reel_frame_at((*loop)->reel, result->issued_ticks) : NULL;
        if (!frame || frame->tid != recorder->thread->tid || !frame->gpu_lacking)
            continue;
        frame->gpu_ticks += result->self_ticks;
        /* The tally knows one context, and starts again at a mark of any name. */
        if (frame->gpu_zone == result->function)
            frame->gpu_zone_ticks += result->self_ticks;
        if (result->function_ticks >= frame->gpu_zone_ticks) {
            frame->gpu_zone = result->function;
            frame->gpu_zone_ticks = result->function_ticks;
        }
        IN_ORDER();
        frame->gpu_lacking--;
        settle_gpu(recorder, *loop, frame);
    }
}
