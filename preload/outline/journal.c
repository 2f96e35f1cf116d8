#include "preload/outline/journal.h"

#include "preload/config/settings.h"
#include "preload/outline/windows.h"
#include "preload/recorder/usage.h"

enum {
    OUTLINES = 16,
    /* From one walk to the next is this many times as long as the last took, within bounds. Long gaps do not
     * count, so a thread that wakes up has no walk to pay for. */
    INTERVAL_PER_COST = 400,
    BUDGET_FACTOR = 4, /* under a budget */
    SHORTEST_INTERVAL_NS = 250000,
    LONGEST_INTERVAL_NS = 50000000,
    /* Within a walk, from one slice to the next is this many times as long as it took. */
    VISITS_PER_SLICE = 256,
    REST_PER_SLICE_COST = 64,
    LONGEST_REST_NS = 2000000,
    /* For a call that is kept, so many visits may be made at once, and one more for each so much of its
     * duration. That is about a hundredth of it. */
    LEAST_VISITS_AT_ONCE = 512,
    DURATION_PER_VISIT_NS = 4000,
    /* Visits take that long when the tree is in the caches. When it is not, the clock ends the slice. */
    NS_PER_VISIT = 40,
    VISITS_PER_READING = 16,
    /* Less than this part of an interval is not worth a place in a full outline. */
    TRIFLE_DIVISOR = 256,
    /* A call is complete enough if less than this part of it has not been walked. */
    COMPLETE_DIVISOR = 64,
    /* A span gets a walk of its own if it is this part of an interval, which costs it 1% at most. */
    SPAN_DIVISOR = 4,
    MOST_NEW_FRAMES = 64,
};

/* A walk over the tree or a part of it, depth first. */
struct walk {
    struct place *next; /* NULL once it is over */
    struct place *root; /* NULL for the whole tree */
    uint32_t number;
    uint32_t visits;
    uint64_t start_ticks;
    uint64_t cost_ticks;
};

struct journal {
    uint64_t noted_ticks; /* when the last whole walk began */
    uint64_t due_ticks;   /* of the next slice */
    uint64_t interval_ticks;
    uint32_t usual_visits; /* of the last whole walk */
    uint32_t walks;
    struct walk walk;
    uint64_t marks[DUMP_FRAME_NAMES]; /* starts of spans, or 0 */
    uint32_t count;
    struct outline *outlines[OUTLINES]; /* by since_ticks; then spare ones, and NULLs */
    struct outline *sum;                /* for journal_outline */
};

static struct feature_state state = {.bytes = sizeof(struct journal)};

static struct journal *journal_of(const struct recorder *recorder)
{
    return feature_state_in(recorder, &state);
}

/* The start of the innermost open call or marked span that had begun by `ticks`; or 0. */
static uint64_t start_around(const struct recorder *recorder, const struct shadow_frame *top, uint64_t ticks)
{
    const struct shadow_frame *low = recorder_floor(recorder);
    while (low < top) {
        const struct shadow_frame *middle = top - (top - low) / 2;
        if (middle->start_ticks <= ticks)
            low = middle;
        else
            top = middle - 1;
    }
    uint64_t start = low == recorder_floor(recorder) ? 0 : low->start_ticks;
    const uint64_t *marks = journal_of(recorder)->marks;
    for (const uint64_t *mark = marks; mark < marks + DUMP_FRAME_NAMES; mark++)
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
static void tidy(struct recorder *recorder, const struct shadow_frame *top)
{
    struct journal *journal = journal_of(recorder);
    for (uint32_t at = 0; at < journal->count;) {
        struct outline *outline = journal->outlines[at];
        outline->since_ticks = start_around(recorder, top, outline->since_ticks);
        if (at && outline->since_ticks <= journal->outlines[at - 1]->since_ticks)
            merge_into_earlier(journal, at);
        else
            at++;
    }
}

/* Merges the outline that covers the shortest time into the one before it. The call that began there loses
 * that part of its outline. */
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
static struct outline *outline_since(struct recorder *recorder, const struct shadow_frame *top,
                                     uint64_t ticks)
{
    struct journal *journal = journal_of(recorder);
    uint64_t start = start_around(recorder, top, ticks);
    for (uint32_t at = 0; at < journal->count; at++)
        if (journal->outlines[at]->since_ticks == start)
            return journal->outlines[at];
    if (journal->count == OUTLINES)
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

static void add_gap(struct recorder *recorder, const struct shadow_frame *running, const struct gap *gap)
{
    const struct dump_usage *usage = &gap->usage;
    uint64_t ticks = gap->ticks;
    uint64_t start_ticks = recorder->thread->last_ticks - ticks;
    journal_of(recorder)->due_ticks += ticks;
    if (running == recorder_floor(recorder))
        return;
    tidy(recorder, running);
    struct place *place = tree_place(&recorder->tree, running->node);
    struct outline *outline = place ? outline_since(recorder, running, start_ticks) : NULL;
    if (!outline)
        return;
    place->seen.gap_ticks += ticks;
    usage_add(&outline->usage, usage);
    outline_add_wait(outline, &gap->waited);
    outline_add(outline, &(struct dump_item){.node = tree_ref(&recorder->tree, running->node),
                                             .faults = (uint32_t)least(usage->faults, UINT32_MAX),
                                             .blocked_ticks = usage->blocked_ticks,
                                             .preempted_ticks = usage->preempted_ticks,
                                             .self_ticks = ticks,
                                             .first_ticks = start_ticks});
}

/* For a call that no walk has seen yet: its place, if all the changes there and beneath are its own. */
static struct place *sole_place(struct recorder *recorder, const struct shadow_frame *frame)
{
    struct place *place = tree_place(&recorder->tree, frame->node);
    bool is_sole = place && frame->node->calls == place->seen.calls + 1 && !place->seen.was_open &&
                   !place->seen.open_walk && !(frame->node->flags & (DUMP_NODE_REPEAT | DUMP_NODE_UNSPLIT));
    return is_sole ? place : NULL;
}

/* Where one slice puts its notes. */
struct slice {
    struct recorder *recorder;
    const struct shadow_frame *top; /* the innermost open call, or the one that has just ended */
    uint64_t noted_ticks;
    uint64_t trifle_ticks;
    uint64_t since_ticks; /* that `outline` was found for */
    struct outline *outline;
};

static void note(struct slice *slice, const struct place *place)
{
    const struct dump_node *node = place->node;
    int64_t self_ticks = node->self_ticks - place->seen.self_ticks - (int64_t)place->seen.gap_ticks;
    struct dump_item item = {.node = tree_ref(&slice->recorder->tree, node),
                             .calls = excess(node->calls, place->seen.calls),
                             .self_ticks = self_ticks > 0 ? (uint64_t)self_ticks : 0,
                             .first_ticks = place->seen.since_ticks};
    if (slice->since_ticks != place->seen.since_ticks) {
        slice->since_ticks = place->seen.since_ticks;
        slice->outline = outline_since(slice->recorder, slice->top, slice->since_ticks);
    }
    if (slice->outline && (slice->outline->count < OUTLINE_ITEMS ||
                           item.self_ticks + place->seen.gap_ticks > slice->trifle_ticks))
        outline_add(slice->outline, &item);
}

/* Returns whether anything beneath it can have changed. */
static bool visit(struct slice *slice, struct place *place)
{
    const struct dump_node *node = place->node;
    bool has_changed = node->calls != place->seen.calls || node->self_ticks != place->seen.self_ticks;
    /* A repeat looks closed once any of its overlapping calls has ended. */
    if (!has_changed && !dump_node_is_open(node) && !(node->flags & DUMP_NODE_REPEAT) &&
        !place->seen.open_walk)
        return false;
    place->seen.since_ticks = greatest(greatest(place->seen.since_ticks, slice->noted_ticks),
                                       place->parent ? place->parent->seen.since_ticks : 0);
    if (has_changed) {
        note(slice, place);
        windows_consider(slice->recorder, place->node);
    }
    place->seen.calls = node->calls;
    place->seen.self_ticks = node->self_ticks;
    place->seen.gap_ticks = 0;
    place->seen.was_open = dump_node_is_open(node);
    return true;
}

static void step(struct slice *slice, struct walk *walk)
{
    struct place *place = walk->next;
    /* The cache misses of the next two steps overlap with this one's. */
    if (place->sibling) {
        __builtin_prefetch(place->sibling->node);
        __builtin_prefetch(place->sibling->sibling);
        __builtin_prefetch(&place->sibling->seen.was_open);
    }
    __builtin_prefetch(place->children);
    walk->visits++;
    if (visit(slice, place) && place->children) {
        place->seen.open_walk = walk->number;
        walk->next = place->children;
        return;
    }
    while (place != walk->root && !place->sibling && place->parent) {
        place = place->parent;
        if (place->seen.open_walk == walk->number)
            place->seen.open_walk = 0;
    }
    walk->next = place == walk->root ? NULL : place->sibling;
}

static void take_steps(struct slice *slice, struct walk *walk, uint64_t most_visits)
{
    uint64_t end_ticks = clock_ticks() + clock_ticks_in(most_visits * NS_PER_VISIT);
    for (uint64_t i = 1;
         walk->next && i <= most_visits && (i % VISITS_PER_READING || clock_ticks() <= end_ticks); i++)
        step(slice, walk);
}

static struct slice begin_slice(struct recorder *recorder, const struct shadow_frame *top)
{
    const struct journal *journal = journal_of(recorder);
    pause_begin();
    tidy(recorder, top);
    for (const struct shadow_frame *frame = top;
         frame > recorder_floor(recorder) && frame->start_ticks > journal->noted_ticks &&
         top - frame < MOST_NEW_FRAMES;
         frame--) {
        struct place *place = sole_place(recorder, frame);
        if (place)
            place->seen.since_ticks = frame->start_ticks;
    }
    uint64_t interval_ticks = greatest(journal->interval_ticks, clock_ticks_in(SHORTEST_INTERVAL_NS));
    return (struct slice){recorder,   top, journal->noted_ticks, interval_ticks / TRIFLE_DIVISOR,
                          UINT64_MAX, NULL};
}

static struct walk new_walk(struct recorder *recorder, struct place *root)
{
    struct journal *journal = journal_of(recorder);
    journal->walks += journal->walks == UINT32_MAX ? 2 : 1;
    return (struct walk){.next = root ? root : recorder->tree.roots,
                         .root = root,
                         .number = journal->walks,
                         .start_ticks = recorder->thread->last_ticks};
}

/* Goes on with the walk over the whole tree, which it starts anew if `restarts`. */
static void walk_tree(struct recorder *recorder, const struct shadow_frame *top, bool restarts,
                      uint64_t most_visits)
{
    struct journal *journal = journal_of(recorder);
    struct walk *walk = &journal->walk;
    pause_begin();
    uint64_t began_ticks = clock_ticks();
    struct slice slice = begin_slice(recorder, top);
    if (restarts) {
        *walk = new_walk(recorder, NULL);
        struct dump_usage usage = usage_take(0, NULL, recorder->tree.space.taken_bytes);
        struct outline *outline = outline_since(recorder, top, journal->noted_ticks);
        if (outline)
            usage_add(&outline->usage, &usage);
    }
    take_steps(&slice, walk, most_visits);
    uint64_t cost_ticks = clock_ticks() - began_ticks;
    uint64_t now = recorder->thread->last_ticks;
    walk->cost_ticks += cost_ticks;
    journal->due_ticks = now + least(cost_ticks * REST_PER_SLICE_COST, clock_ticks_in(LONGEST_REST_NS));
    if (walk->next)
        return;
    uint64_t thrift = settings.budget_ppm ? BUDGET_FACTOR : 1;
    /* One slow walk may have been preempted, so the interval at most doubles. */
    uint64_t interval_ticks =
        least(walk->cost_ticks * INTERVAL_PER_COST, 2 * journal->interval_ticks / thrift) * thrift;
    journal->interval_ticks = least(greatest(interval_ticks, clock_ticks_in(SHORTEST_INTERVAL_NS)),
                                    clock_ticks_in(LONGEST_INTERVAL_NS));
    journal->usual_visits = walk->visits;
    journal->noted_ticks = walk->start_ticks;
    journal->due_ticks = walk->start_ticks == now
                             ? now + journal->interval_ticks
                             : greatest(journal->due_ticks, walk->start_ticks + journal->interval_ticks);
}

static uint64_t work(struct recorder *recorder)
{
    const struct journal *journal = journal_of(recorder);
    if (recorder->thread->last_ticks >= journal->due_ticks && !recorder->is_provisional)
        walk_tree(recorder, recorder->top, !journal->walk.next, VISITS_PER_SLICE);
    return journal->due_ticks;
}

static uint64_t visits_for(uint64_t ticks)
{
    return LEAST_VISITS_AT_ONCE + ticks / clock_ticks_in(DURATION_PER_VISIT_NS);
}

/* A walk that is under way has shown itself to be no shorter than it has been so far. */
static bool can_walk_whole(const struct journal *journal, uint64_t most_visits)
{
    return greatest(journal->usual_visits, journal->walk.visits) < most_visits;
}

void journal_complete(struct recorder *recorder, const struct shadow_frame *top)
{
    const struct journal *journal = journal_of(recorder);
    uint64_t now = recorder->thread->last_ticks;
    struct place *place = tree_place(&recorder->tree, top->node);
    bool is_known_inside = place->seen.since_ticks >= top->start_ticks || sole_place(recorder, top);
    if (top->start_ticks > journal->noted_ticks
            ? !is_known_inside
            : now - journal->noted_ticks <= (now - top->start_ticks) / COMPLETE_DIVISOR)
        return;
    uint64_t most_visits = visits_for(now - top->start_ticks);
    if (can_walk_whole(journal, most_visits))
        return walk_tree(recorder, top, true, most_visits);
    struct slice slice = begin_slice(recorder, top);
    struct walk walk = new_walk(recorder, place);
    take_steps(&slice, &walk, most_visits);
}

void journal_end_span(struct recorder *recorder, uint64_t ticks)
{
    const struct journal *journal = journal_of(recorder);
    uint64_t most_visits = visits_for(ticks == UINT64_MAX ? 0 : ticks);
    if (ticks >= journal->interval_ticks / SPAN_DIVISOR && !recorder->is_provisional &&
        can_walk_whole(journal, most_visits))
        walk_tree(recorder, recorder->top, true, most_visits);
}

void journal_begin_span(struct recorder *recorder, size_t number)
{
    journal_of(recorder)->marks[number] = recorder->thread->last_ticks;
}

static uint32_t first_since(const struct journal *journal, uint64_t start_ticks)
{
    uint32_t at = journal->count;
    while (at && journal->outlines[at - 1]->since_ticks >= start_ticks)
        at--;
    return at;
}

struct dump_usage journal_usage(const struct recorder *recorder, uint64_t start_ticks)
{
    const struct journal *journal = journal_of(recorder);
    struct dump_usage usage = {0};
    for (uint32_t at = first_since(journal, start_ticks); at < journal->count; at++)
        usage_add(&usage, &journal->outlines[at]->usage);
    return usage;
}

struct outline *journal_outline(struct recorder *recorder, uint64_t start_ticks)
{
    struct journal *journal = journal_of(recorder);
    if (!journal->sum && !(journal->sum = memory_get(sizeof *journal->sum)))
        return NULL;
    outline_empty(journal->sum);
    for (uint32_t at = first_since(journal, start_ticks); at < journal->count; at++)
        outline_merge(journal->sum, journal->outlines[at]);
    return journal->sum;
}

void journal_forget(struct recorder *recorder, uint64_t start_ticks)
{
    journal_of(recorder)->count = first_since(journal_of(recorder), start_ticks);
}

static void clear(struct recorder *recorder)
{
    journal_forget(recorder, 0);
    journal_of(recorder)->walk.next = NULL;
}

static void release(struct recorder *recorder)
{
    struct journal *journal = journal_of(recorder);
    for (uint32_t at = 0; at < OUTLINES; at++)
        memory_put(journal->outlines[at], sizeof(struct outline));
    memory_put(journal->sum, sizeof *journal->sum);
}

const struct feature journal_feature = {
    .state = &state, .released = release, .cleared = clear, .work = work, .gap_ended = add_gap};
