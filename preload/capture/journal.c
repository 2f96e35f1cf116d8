#include "preload/capture/journal.h"

#include "preload/capture/usage.h"
#include "preload/recorder.h"

enum {
    /* A window is this many times as long as closing the last one took, within bounds. Long gaps do not
     * count, so a thread that wakes up has no walk to pay for. */
    WINDOW_PER_COST = 400,
    SHORTEST_WINDOW_NS = 250000,
    LONGEST_WINDOW_NS = 50000000,
    /* Less than this part of a window is not worth a place in a full outline. */
    TRIFLE_DIVISOR = 256,
    /* A call is complete enough if its last window is less than this part of it. */
    COMPLETE_DIVISOR = 64,
    MOST_NEW_FRAMES = 64,
    FETCH_AHEAD = 16,
};

/* The start of the innermost open call or marked span that had begun by `ticks`; or 0. */
static uint64_t start_around(const struct recorder *recorder, const struct frame *top, uint64_t ticks)
{
    const struct frame *low = recorder_floor(recorder);
    while (low < top) {
        const struct frame *middle = top - (top - low) / 2;
        if (middle->start_ticks <= ticks)
            low = middle;
        else
            top = middle - 1;
    }
    uint64_t start = low == recorder_floor(recorder) ? 0 : low->start_ticks;
    for (const uint64_t *mark = recorder->journal.marks; mark < recorder->journal.marks + JOURNAL_MARKS;
         mark++)
        start = *mark <= ticks ? greatest(start, *mark) : start;
    return start;
}

/* A signal handler may jump out of this. So the journal counts as empty while outlines move, and at worst one
 * is lost. */
static void swap(struct journal *journal, uint32_t at)
{
    struct outline *first = journal->outlines[at];
    struct outline *second = journal->outlines[at + 1];
    journal->outlines[at + 1] = NULL;
    IN_ORDER();
    journal->outlines[at] = second;
    IN_ORDER();
    journal->outlines[at + 1] = first;
}

static void merge_into_earlier(struct journal *journal, uint32_t at)
{
    uint32_t count = journal->count;
    journal->count = 0;
    IN_ORDER();
    outline_merge(journal->outlines[at - 1], journal->outlines[at]);
    for (; at + 1 < count; at++)
        swap(journal, at);
    IN_ORDER();
    journal->count = count - 1;
}

/* The outlines of calls that have ended join their callers'. */
static void tidy(struct recorder *recorder, const struct frame *top)
{
    struct journal *journal = &recorder->journal;
    for (uint32_t at = 0; at < journal->count;) {
        struct outline *outline = journal->outlines[at];
        outline->since_ticks = start_around(recorder, top, outline->since_ticks);
        if (at && outline->since_ticks <= journal->outlines[at - 1]->since_ticks)
            merge_into_earlier(journal, at);
        else
            at++;
    }
}

/* Costs the call with the shortest part of its own the outline of that part. */
static void make_room(struct journal *journal)
{
    struct outline *const *all = journal->outlines;
    uint32_t shortest = 1;
    for (uint32_t at = 2; at + 1 < journal->count; at++)
        if (all[at + 1]->since_ticks - all[at]->since_ticks <
            all[shortest + 1]->since_ticks - all[shortest]->since_ticks)
            shortest = at;
    merge_into_earlier(journal, shortest);
}

/* For what has happened since `ticks`. Returns NULL if there is no memory. */
static struct outline *outline_since(struct recorder *recorder, const struct frame *top, uint64_t ticks)
{
    struct journal *journal = &recorder->journal;
    uint64_t start = start_around(recorder, top, ticks);
    for (uint32_t at = 0; at < journal->count; at++)
        if (journal->outlines[at]->since_ticks == start)
            return journal->outlines[at];
    if (journal->count == JOURNAL_OUTLINES)
        make_room(journal);
    uint32_t count = journal->count;
    if (!journal->outlines[count] && !(journal->outlines[count] = memory_get(sizeof(struct outline))))
        return NULL;
    struct outline *outline = journal->outlines[count];
    outline_empty(outline);
    outline->since_ticks = start;
    journal->count = 0;
    IN_ORDER();
    for (uint32_t at = count; at && journal->outlines[at - 1]->since_ticks > start; at--)
        swap(journal, at - 1);
    IN_ORDER();
    journal->count = count + 1;
    return outline;
}

void journal_add_gap(struct recorder *recorder, const struct frame *running, uint64_t ticks,
                     const struct dump_usage *usage)
{
    uint64_t start_ticks = recorder->thread->last_ticks - ticks;
    recorder->journal.due_ticks += ticks;
    tidy(recorder, running);
    struct place *place = tree_place(&recorder->tree, running->node);
    struct outline *outline = place ? outline_since(recorder, running, start_ticks) : NULL;
    if (!outline)
        return;
    place->seen.gap_ticks += ticks;
    usage_add(&outline->usage, usage);
    outline_add(outline, &(struct dump_item){.node = tree_ref(&recorder->tree, running->node),
                                             .faults = (uint32_t)least(usage->faults, UINT32_MAX),
                                             .blocked_ticks = usage->blocked_ticks,
                                             .preempted_ticks = usage->preempted_ticks,
                                             .self_ticks = ticks,
                                             .first_ticks = start_ticks});
}

/* For a call that began in this window: its place, if all the changes there and beneath are its own. */
static struct place *sole_place(struct recorder *recorder, const struct frame *frame)
{
    struct place *place = tree_place(&recorder->tree, frame->node);
    bool is_sole = place && frame->node->calls == place->seen.calls + 1 && !place->seen.was_open &&
                   !(frame->node->flags & (DUMP_NODE_REPEAT | DUMP_NODE_UNSPLIT));
    return is_sole ? place : NULL;
}

struct walk {
    struct recorder *recorder;
    const struct frame *top;
    uint64_t trifle_ticks;
    uint64_t since_ticks; /* that `outline` was found for */
    struct outline *outline;
};

static void note(struct walk *walk, const struct place *place)
{
    const struct dump_node *node = place->node;
    int64_t self_ticks = node->self_ticks - place->seen.self_ticks - (int64_t)place->seen.gap_ticks;
    struct dump_item item = {.node = tree_ref(&walk->recorder->tree, node),
                             .calls = excess(node->calls, place->seen.calls),
                             .self_ticks = self_ticks > 0 ? (uint64_t)self_ticks : 0,
                             .first_ticks = place->seen.since_ticks};
    if (walk->since_ticks != place->seen.since_ticks) {
        walk->since_ticks = place->seen.since_ticks;
        walk->outline = outline_since(walk->recorder, walk->top, walk->since_ticks);
    }
    if (walk->outline && (walk->outline->count < OUTLINE_ITEMS ||
                          item.self_ticks + place->seen.gap_ticks > walk->trifle_ticks))
        outline_add(walk->outline, &item);
}

/* Returns whether anything beneath it can have changed. */
static bool visit(struct walk *walk, struct place *place)
{
    const struct dump_node *node = place->node;
    bool has_changed = node->calls != place->seen.calls || node->self_ticks != place->seen.self_ticks;
    /* A repeat looks closed once any of its overlapping calls has ended. */
    if (!has_changed && !dump_node_is_open(node) && !(node->flags & DUMP_NODE_REPEAT))
        return false;
    uint64_t window_ticks = walk->recorder->journal.window_ticks;
    if (place->seen.since_ticks <= window_ticks)
        place->seen.since_ticks = place->parent ? place->parent->seen.since_ticks : window_ticks;
    if (has_changed)
        note(walk, place);
    place->seen.calls = node->calls;
    place->seen.self_ticks = node->self_ticks;
    place->seen.gap_ticks = 0;
    place->seen.was_open = dump_node_is_open(node);
    return true;
}

/* Breadth first, so that the places to come are known, and their cache misses overlap. */
static void walk_changes(struct walk *walk)
{
    const struct tree *tree = &walk->recorder->tree;
    struct place **next = tree->queue;
    struct place **end = next;
    if (tree->roots)
        *end++ = tree->roots;
    for (; next < end; next++) {
        if (end - next > FETCH_AHEAD) {
            __builtin_prefetch(next[FETCH_AHEAD]);
            __builtin_prefetch(&next[FETCH_AHEAD]->seen.was_open);
            __builtin_prefetch(next[FETCH_AHEAD / 2]->node);
        }
        struct place *place = *next;
        if (place->sibling)
            *end++ = place->sibling;
        if (visit(walk, place) && place->children)
            *end++ = place->children;
    }
}

void journal_close_window(struct recorder *recorder, const struct frame *top)
{
    struct journal *journal = &recorder->journal;
    uint64_t now = recorder->thread->last_ticks;
    pause_begin();
    uint64_t began_ticks = clock_ticks();
    struct dump_usage usage = usage_take(0);
    tidy(recorder, top);
    const struct frame *frame = top;
    for (; frame > recorder_floor(recorder) && frame->start_ticks > journal->window_ticks &&
           top - frame < MOST_NEW_FRAMES;
         frame--) {
        struct place *place = sole_place(recorder, frame);
        if (place)
            place->seen.since_ticks = frame->start_ticks;
    }
    uint64_t shortest_ticks = clock_ticks_in(SHORTEST_WINDOW_NS);
    struct walk walk = {recorder, top, greatest(journal->length_ticks, shortest_ticks) / TRIFLE_DIVISOR,
                        journal->window_ticks, outline_since(recorder, top, journal->window_ticks)};
    if (walk.outline)
        usage_add(&walk.outline->usage, &usage);
    walk_changes(&walk);
    /* One slow walk may have been preempted, so the window at most doubles. */
    uint64_t length_ticks = least((clock_ticks() - began_ticks) * WINDOW_PER_COST, 2 * journal->length_ticks);
    journal->length_ticks = least(greatest(length_ticks, shortest_ticks), clock_ticks_in(LONGEST_WINDOW_NS));
    journal->window_ticks = now;
    journal->due_ticks = now + journal->length_ticks;
}

void journal_complete(struct recorder *recorder, const struct frame *top)
{
    uint64_t now = recorder->thread->last_ticks;
    uint64_t window_ticks = recorder->journal.window_ticks;
    if (top->start_ticks > window_ticks ? sole_place(recorder, top) != NULL
                                        : now - window_ticks > (now - top->start_ticks) / COMPLETE_DIVISOR)
        journal_close_window(recorder, top);
}

static uint32_t first_since(const struct journal *journal, uint64_t start_ticks)
{
    uint32_t at = journal->count;
    while (at && journal->outlines[at - 1]->since_ticks >= start_ticks)
        at--;
    return at;
}

struct dump_usage journal_usage(const struct journal *journal, uint64_t start_ticks)
{
    struct dump_usage usage = {0};
    for (uint32_t at = first_since(journal, start_ticks); at < journal->count; at++)
        usage_add(&usage, &journal->outlines[at]->usage);
    return usage;
}

void journal_outline(const struct journal *journal, uint64_t start_ticks, struct outline *outline)
{
    outline_empty(outline);
    for (uint32_t at = first_since(journal, start_ticks); at < journal->count; at++)
        outline_merge(outline, journal->outlines[at]);
}

void journal_forget(struct journal *journal, uint64_t start_ticks)
{
    journal->count = first_since(journal, start_ticks);
}

void journal_release(struct journal *journal)
{
    for (uint32_t at = 0; at < JOURNAL_OUTLINES; at++)
        memory_put(journal->outlines[at], sizeof(struct outline));
}
