#include "preload/features/frames/frames.h"

#include "preload/base/text.h"
#include "preload/core/gate.h"
#include "preload/features/frames/frame_log.h"
#include "preload/outline/journal.h"
#include "preload/outline/slow.h"
#include "preload/recorder/retire.h"
#include "preload/recorder/shadow.h"
#include "preload/recorder/usage.h"
#include "preload/tree/annexes.h"
#include "preload/tree/durations.h"

/* A recorder's frames of one name. */
struct loop {
    const struct function *function;
    struct dump_node *nodes[DUMP_MEASURE_GPU + 1];
    struct dump_frames *log; /* or NULL */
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

static struct feature_state state = {.bytes = DUMP_FRAME_NAMES * sizeof(struct loop *)};

const struct feature frames_feature = {.state = &state};

static struct loop **loops_of(const struct recorder *recorder)
{
    return feature_state_in(recorder, &state);
}

uint64_t frames_marks_passed(void)
{
    return passed;
}

/* Returns NULL if the thread has too many. */
static const struct name *count_mark(const char *text)
{
    uint64_t hash = text_hash(DUMP_KIND_FRAME, text);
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
        loop->nodes[measure] =
            tree_measure(&recorder->tree, NULL, loop->nodes[DUMP_MEASURE_FRAME]->function, measure);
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
    struct loop *loop = loops_of(recorder)[place];
    if (loop && loop->function == function)
        return loop;
    if (!function || !functions_record(function) ||
        (!loop && !(loop = arena_get(&tree->arena, sizeof *loop))))
        return NULL;
    loops_of(recorder)[place] = loop;
    *loop = (struct loop){0};
    struct dump_node *node = tree_measure(tree, NULL, functions_record(function), DUMP_MEASURE_FRAME);
    if (!node)
        return NULL;
    loop->nodes[DUMP_MEASURE_FRAME] = node;
    loop->log = annexes_get(tree, node, DUMP_ANNEX_FRAMES, sizeof(struct dump_frames));
    IN_ORDER();
    loop->function = function;
    return loop;
}

static void settle_gpu(struct recorder *recorder, struct loop *loop, const struct dump_frame *frame)
{
    if (!frame->number || !frame->gpu_zone || frame->gpu_lacking)
        return;
    add_duration(recorder, loop, DUMP_MEASURE_GPU, frame->gpu_ticks);
    frame_log_keep_again(loop->log, frame);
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
    struct slow_span span = {node, recorder->top, loop->start_ticks, loop->number, &usage, floor_ticks, NULL};
    const struct dump_slow_call *record = slow_offer(recorder, &span);
    struct dump_frame *frame = loop->log ? frame_log_latest(loop->log) : NULL;
    if (!frame)
        return;
    frame->ticks = ticks;
    frame->cpu_ticks = cpu_ticks;
    IN_ORDER();
    frame->number = loop->number;
    if (record)
        frame_log_keep(loop->log, frame, record, loop->records);
    settle_gpu(recorder, loop, frame);
}

static void mark(struct recorder *recorder, struct loop *loop, const struct name *name)
{
    const struct dump_thread *thread = recorder->thread;

    retire_drop_frames(recorder);
    uint64_t now = shadow_now(recorder);
    pause_begin();
    bool is_whole = loop->number + 1 == name->marks && loop->tid == thread->tid &&
                    loop->stops == recorder->stops && loop->clears == thread->clears;
    journal_end_span(recorder, is_whole ? now - loop->start_ticks : UINT64_MAX);
    /* A handler that jumps out of what follows costs a frame, and cannot have it counted twice. */
    loop->tid = 0;
    if (is_whole)
        end_frame(recorder, loop, now - loop->start_ticks);

    if (loop->log)
        frame_log_begin(loop->log, now + thread->paused_ticks, thread->tid);
    loop->number = name->marks;
    loop->stops = recorder->stops;
    loop->clears = thread->clears;
    journal_begin_span(recorder, (size_t)(name - names));
    loop->start_ticks = now;
    loop->floor_ticks = recorder->tree.floor.self_ticks;
    loop->usage = usage_since(&(struct dump_usage){0});
    IN_ORDER();
    loop->tid = thread->tid;
}

void frames_mark(const struct cygprof_site_ *site)
{
    const struct name *name = count_mark(site->name);
    struct entry entry;
    if (!gate_begin_site(&entry, site, (uintptr_t)__builtin_dwarf_cfa()))
        return;
    struct loop *loop = name && !entry.level ? loop_of(entry.recorder, site, (size_t)(name - names)) : NULL;
    if (loop)
        mark(entry.recorder, loop, name);
    else
        store_count_caveat(DUMP_CAVEAT_MARK_DROPPED, 1);
    gate_end(entry);
}

static bool has_own_log(const struct recorder *recorder, const struct loop *loop)
{
    return loop && loop->log && loop->tid == recorder->thread->tid;
}

void frames_expect_gpu(const struct recorder *recorder)
{
    for (struct loop *const *loop = loops_of(recorder); loop < loops_of(recorder) + DUMP_FRAME_NAMES;
         loop++) {
        struct dump_frame *frame = has_own_log(recorder, *loop) ? frame_log_latest((*loop)->log) : NULL;
        if (frame && frame->gpu_lacking < UINT32_MAX)
            frame->gpu_lacking++;
    }
}

void frames_add_gpu(struct recorder *recorder, const struct gpu_result *result)
{
    for (struct loop **loop = loops_of(recorder); loop < loops_of(recorder) + DUMP_FRAME_NAMES; loop++) {
        struct dump_frame *frame =
            has_own_log(recorder, *loop) ? frame_log_frame_at((*loop)->log, result->issued_ticks) : NULL;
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
