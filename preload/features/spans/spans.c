#include "preload/features/spans/spans.h"

#include "preload/config/settings.h"
#include "preload/core/gate.h"
#include "preload/features/spans/adoption.h"
#include "preload/features/spans/ending.h"
#include "preload/outline/tails.h"
#include "preload/recorder/shadow.h"

enum {
    MOST_SCOPES = 32,
    KNOWN_NAMES = 4,
    TAG_ROOM_STEP = 64,
    /* A shorter stretch in no thread is mere handing over. */
    QUEUE_NAMED_FROM_TICKS = 1 << 12,
};

#define OWN_SP() ((uintptr_t)__builtin_dwarf_cfa())

/* A CYGPROF_IN_SPAN of this thread. */
struct scope {
    uint64_t span;
    struct function *function;
    uint32_t depth; /* of its adoption's frame */
};

struct thread_spans {
    uint32_t cursor;
    uint32_t scope_count;
    struct scope scopes[MOST_SCOPES];
    struct span_records names[KNOWN_NAMES];
};

static struct feature_state state = {.bytes = sizeof(struct thread_spans)};

static struct thread_spans *spans_of(const struct recorder *recorder)
{
    return feature_state_in(recorder, &state);
}

static struct function *function_at(struct recorder *recorder, const struct cygprof_site_ *site)
{
    return tree_function(&recorder->tree, &(struct call){.function = (uintptr_t)site});
}

static bool is_recording(void)
{
    return !(store_header.control.epoch & DUMP_EPOCH_PAUSED);
}

/* Returns NULL if there is no room. */
static struct span_records *know(struct recorder *recorder, struct function *function)
{
    struct span_records *known = &spans_of(recorder)->names[function->number % KNOWN_NAMES];
    if (known->function == function)
        return known;
    known->function = NULL;
    IN_ORDER();
    bool has_room = ending_find_records(recorder, function, known);
    IN_ORDER();
    known->function = has_room ? function : NULL;
    return known->function ? known : NULL;
}

/* A jump may have left a scope unheard. */
static bool is_under_way(const struct recorder *recorder, const struct scope *scope, uint32_t depth)
{
    return scope->depth <= depth &&
           call_function(&recorder->frames[scope->depth].call) == (uintptr_t)scope->function->adoption;
}

static const struct scope *innermost_scope(const struct recorder *recorder)
{
    struct thread_spans *spans = spans_of(recorder);
    while (spans->scope_count &&
           !is_under_way(recorder, &spans->scopes[spans->scope_count - 1], recorder_depth(recorder)))
        spans->scope_count--;
    return spans->scope_count ? &spans->scopes[spans->scope_count - 1] : NULL;
}

/* A tag that the span has already is replaced only by one that is set on the span itself. */
static bool copy_tag(struct open_span *open, const struct tag *tag, bool is_own)
{
    unsigned at = 0;
    while (at < open->tag_count && open->tags[at].tag->name != tag->name)
        at++;
    if (at == SPAN_MOST_TAGS || (at < open->tag_count && !is_own))
        return at < SPAN_MOST_TAGS;
    if (open->tags[at].room_bytes < tag_bytes(tag)) {
        size_t bytes = round_up(tag_bytes(tag), TAG_ROOM_STEP);
        struct tag *room = memory_get(bytes);
        if (!room)
            return false;
        memory_put(open->tags[at].tag, open->tags[at].room_bytes);
        open->tags[at].tag = room;
        open->tags[at].room_bytes = bytes;
    }
    __builtin_memcpy(open->tags[at].tag, tag, tag_bytes(tag));
    open->tag_count += at == open->tag_count;
    return true;
}

static inline void set_tag(const struct cygprof_site_ *site, const char *text, int64_t number, uintptr_t sp)
{
    struct recorder *recorder = gate_begin_plain(site, sp);
    if (!recorder)
        return store_count_caveat(DUMP_CAVEAT_TAG_DROPPED, is_recording());
    struct function *name = recorder_has_calls(recorder) ? function_at(recorder, site) : NULL;
    const struct tag *tag = name ? tags_set(recorder, name, text, number) : NULL;
    const struct scope *scope = tag ? innermost_scope(recorder) : NULL;
    bool is_lost = !tag || (scope && spans_of(recorder)->scope_count == MOST_SCOPES &&
                            scope->depth != recorder_depth(recorder));
    struct open_span *open = scope && !is_lost ? table_lock_span(scope->span, false, &is_lost) : NULL;
    if (open) {
        is_lost = !copy_tag(open, tag, scope->depth == recorder_depth(recorder));
        table_unlock_span(open);
    }
    if (is_lost)
        store_count_caveat(DUMP_CAVEAT_TAG_DROPPED, 1);
    gate_end_plainly();
}

void spans_tag(const struct cygprof_site_ *site, const char *text)
{
    set_tag(site, text ? text : "", 0, OWN_SP());
}

void spans_tag_int(const struct cygprof_site_ *site, long value)
{
    set_tag(site, NULL, value, OWN_SP());
}

cygprof_span spans_begin(const struct cygprof_site_ *site)
{
    struct recorder *recorder = gate_begin_plain(site, OWN_SP());
    struct function *function = recorder ? function_at(recorder, site) : NULL;
    const struct span_records *known =
        function && adoption_of_span(function) ? know(recorder, function) : NULL;
    uint64_t span = 0;
    struct open_span *open = known ? table_add_span(&span, &spans_of(recorder)->cursor) : NULL;
    if (open) {
        known->counts->begun++;
        open->function = function;
        open->start_ticks = clock_ticks();
        open->queueing = (struct queueing){.since_ticks = open->start_ticks};
        open->part_count = open->host_count = open->tag_count = 0;
        open->lacks_parts = false;
        table_unlock_span(open);
    } else {
        store_count_caveat(DUMP_CAVEAT_SPAN_DROPPED, is_recording());
    }
    if (recorder)
        gate_end_plainly();
    return span;
}

/* The function that is running on the thread now has the span, after a stretch in which none had. */
static void end_queueing(const struct recorder *recorder, struct open_span *open, uint64_t now)
{
    uint64_t ticks = excess(now, open->queueing.since_ticks);
    open->queueing.ticks += ticks;
    if (ticks <= open->queueing.longest_ticks)
        return;
    const struct place *place =
        ticks >= QUEUE_NAMED_FROM_TICKS ? tree_place(&recorder->tree, recorder->top->node) : NULL;
    struct function *taker = place ? place->edge->callee->function : NULL;
    open->queueing.longest_ticks = ticks;
    open->queueing.taker = taker && taker->kind == DUMP_KIND_ADOPTION ? taker->giver : taker;
}

/* A thread that has only these macros gets its recorder here. */
static const struct cygprof_site_ ANY_SITE;

const void *spans_enter(cygprof_span span)
{
    struct recorder *recorder = gate_begin_plain(&ANY_SITE, OWN_SP());
    if (!recorder)
        return NULL;
    struct open_span *taken_up = NULL;
    struct function *function = table_enter_span(span, &taken_up);
    if (taken_up) {
        end_queueing(recorder, taken_up, clock_ticks());
        table_unlock_span(taken_up);
    }
    if (function) {
        struct thread_spans *spans = spans_of(recorder);
        innermost_scope(recorder);
        if (spans->scope_count < MOST_SCOPES)
            spans->scopes[spans->scope_count++] =
                (struct scope){span, function, recorder_depth(recorder) + 1};
    } else {
        store_count_caveat(DUMP_CAVEAT_SPAN_STALE, 1);
    }
    gate_end_plainly();
    return function ? function->adoption : NULL;
}

static void keep_part(struct open_span *open, struct span_part part)
{
    struct span_part *lightest = open->parts;
    for (struct span_part *known = open->parts; known < open->parts + open->part_count; known++) {
        if (known->node == part.node && known->cause == part.cause && known->subject == part.subject) {
            known->ticks += part.ticks;
            known->entries += part.entries;
            return;
        }
        lightest = part_weight(known->cause, known->ticks) < part_weight(lightest->cause, lightest->ticks)
                       ? known
                       : lightest;
    }
    open->lacks_parts |= open->part_count == SPAN_MOST_PARTS;
    if (open->part_count < SPAN_MOST_PARTS)
        open->parts[open->part_count++] = part;
    else if (part_weight(part.cause, part.ticks) > part_weight(lightest->cause, lightest->ticks))
        *lightest = part;
}

static void count_scope(struct open_span *open, dump_ref function)
{
    unsigned at = 0;
    while (at < open->host_count && open->hosts[at].function != function)
        at++;
    if (at < open->host_count)
        open->hosts[at].scopes++;
    else if (at < SPAN_MOST_HOSTS)
        open->hosts[open->host_count++] = (struct span_host){function, 1};
}

/* Nobody knows yet whether the span will be slow, so it takes along what the trail has of each stretch. */
static void add_stretch(struct recorder *recorder, struct open_span *open, const struct shadow_frame *frame)
{
    dump_ref node = tree_ref(&recorder->tree, frame->node);
    count_scope(open, frame[-1].node->function);
    if (!node || !trail_next(&recorder->trail, &(struct trail_cursor){0}, frame->start_ticks) ||
        !tails_room(recorder))
        return;
    struct parts *parts = tails_room(recorder);
    parts_since(parts, recorder, node, frame->start_ticks);
    for (const struct part *part = parts->all; part < parts->all + parts->count; part++) {
        const struct trail_mark *mark = &part->mark;
        keep_part(open, (struct span_part){mark->node, mark->cause == DUMP_CAUSE_BLOCKED ? mark->subject : 0,
                                           mark->ticks, mark->cause, (uint32_t)part_entries(part)});
    }
}

/* The adoption's frame has just ended, and is still there above the top. It is not, if a fiber has taken the
 * scope to another thread, or recording was stopped. */
void spans_leave(cygprof_span span)
{
    struct recorder *recorder = gate_begin_plain(NULL, OWN_SP());
    struct thread_spans *spans = recorder ? spans_of(recorder) : NULL;
    const struct scope *scope = spans && spans->scope_count ? &spans->scopes[spans->scope_count - 1] : NULL;
    bool is_own = scope && scope->span == span && scope->depth == recorder_depth(recorder) + 1 &&
                  is_under_way(recorder, scope, scope->depth);
    struct open_span *open = gate_is_sound() ? table_lock_span(span, true, &(bool){false}) : NULL;
    if (open) {
        if (is_own)
            add_stretch(recorder, open, recorder->top + 1);
        open->queueing.since_ticks = is_own ? recorder_last_ticks(recorder) : clock_ticks();
        table_unlock_span(open);
    }
    const struct span_records *known = is_own && settings.traces ? know(recorder, scope->function) : NULL;
    if (known)
        ending_trace(recorder, known->node, NULL, span,
                     recorder->thread->last_ticks - recorder->top[1].start_ticks);
    if (is_own)
        spans->scope_count--;
    if (recorder)
        gate_end_plainly();
}

static void record(struct recorder *recorder, struct open_span *open, uint64_t span)
{
    struct span_records *known = know(recorder, open->function);
    if (!known)
        return store_count_caveat(DUMP_CAVEAT_SPAN_DROPPED, 1);
    const struct scope *scope = innermost_scope(recorder);
    if (scope && scope->span == span)
        add_stretch(recorder, open, &recorder->frames[scope->depth]);
    if (!table_span_has_threads(open))
        end_queueing(recorder, open, recorder_last_ticks(recorder));
    ending_record(recorder, known, open, span);
    spans_of(recorder)->cursor = table_place_of(span);
}

void spans_end(cygprof_span span)
{
    struct recorder *recorder = gate_begin_plain(&ANY_SITE, OWN_SP());
    if (recorder)
        shadow_now(recorder);
    struct open_span spare;
    struct open_span *open = gate_is_sound() ? table_end_span(span, &spare) : NULL;
    if (open && recorder)
        record(recorder, open, span);
    else
        store_count_caveat(open ? DUMP_CAVEAT_SPAN_DROPPED : DUMP_CAVEAT_SPAN_STALE, is_recording());
    if (open)
        table_unlock_span(open);
    if (recorder)
        gate_end_plainly();
}

const struct feature spans_feature = {.state = &state};
