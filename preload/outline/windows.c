#include "preload/outline/windows.h"

#include "format/windows.h"
#include "preload/tree/annexes.h"
#include "preload/tree/durations.h"

enum {
    MOST_FOLLOWED = 24,
    /* A node takes another's place only if its calls have taken so many times as long, or if the other has
     * had none for so many windows. */
    MARGIN_FACTOR = 2,
    MOST_QUIET_WINDOWS = 4,
    SLOTS_PER_ENTRY = 1 << DUMP_WINDOW_SLOT_SHIFT,
    COUNTS_BYTES = DUMP_WINDOW_SLOTS * sizeof(uint64_t),
    CHUNK_BYTES = DUMP_WINDOW_CHUNK_ENTRIES * sizeof(uint64_t),
};

struct followed {
    struct dump_node *node;
    struct dump_windows *record; /* these two: NULL until it has an entry */
    uint64_t *noted;             /* the sum of its entries, by slot */
    uint64_t noted_ticks;        /* the node's sum_ticks at that time */
    uint8_t quiet_windows;
    uint8_t power; /* to which its entries have been merged */
};

struct windows {
    uint64_t bar_ticks;  /* that a node must pass to be considered */
    dump_ref newest_old; /* later nodes have had all their calls in the present window */
    uint32_t count;
    struct followed followed[MOST_FOLLOWED];
};

static struct feature_state state = {.bytes = sizeof(struct windows)};
static uint64_t used_bytes;

static struct windows *windows_of(const struct recorder *recorder)
{
    return feature_state_in(recorder, &state);
}

static uint64_t step_of(const struct dump_thread *thread)
{
    return thread->window >> DUMP_WINDOW_POWER_BITS;
}

static unsigned power_of(const struct dump_thread *thread)
{
    return thread->window % (1 << DUMP_WINDOW_POWER_BITS);
}

static dump_ref *chunks_of(const struct tree *tree, const struct dump_windows *record)
{
    return (dump_ref *)(tree->base + record->head.key);
}

static uint64_t *entry_at(const struct tree *tree, const struct dump_windows *record, uint32_t index)
{
    return (uint64_t *)(tree->base + chunks_of(tree, record)[index / DUMP_WINDOW_CHUNK_ENTRIES]) +
           index % DUMP_WINDOW_CHUNK_ENTRIES;
}

static uint64_t entry_of(unsigned slot, uint64_t count)
{
    return (uint64_t)slot << DUMP_WINDOW_COUNT_BITS | dump_window_count(count);
}

static bool append(struct tree *tree, struct dump_windows *record, unsigned slot, uint64_t count)
{
    if (record->count == DUMP_WINDOW_CHUNKS * DUMP_WINDOW_CHUNK_ENTRIES)
        return false;
    dump_ref *chunk = &chunks_of(tree, record)[record->count / DUMP_WINDOW_CHUNK_ENTRIES];
    if (!*chunk &&
        (!annexes_ration(&used_bytes, CHUNK_BYTES) || !(*chunk = tree_add_record(tree, CHUNK_BYTES))))
        return false;
    *entry_at(tree, record, record->count) = entry_of(slot, count);
    IN_ORDER();
    record->count++;
    return true;
}

static bool open_record(struct tree *tree, struct followed *followed)
{
    struct dump_windows *record = annexes_next(tree, followed->node, DUMP_ANNEX_WINDOWS, NULL);
    size_t bytes = DUMP_WINDOW_CHUNKS * sizeof(dump_ref);
    dump_ref chunks = !record && annexes_ration(&used_bytes, bytes) ? tree_add_record(tree, bytes) : 0;
    if (chunks)
        record = annexes_get_keyed(tree, followed->node, DUMP_ANNEX_WINDOWS, chunks, sizeof *record);
    if (!record || !(followed->noted = memory_get(COUNTS_BYTES)))
        return false;
    for (uint32_t i = 0; i < record->count; i++) {
        uint64_t entry = *entry_at(tree, record, i);
        if (dump_window_slot(entry) < DUMP_WINDOW_SLOTS)
            followed->noted[dump_window_slot(entry)] += dump_window_count(entry);
    }
    followed->record = record;
    return true;
}

/* Puts what the node's histogram has gained under the heading `step`. Returns false if there is no room. */
static bool note(struct tree *tree, struct followed *followed, uint64_t step)
{
    if (followed->node->sum_ticks == followed->noted_ticks)
        return true;
    if ((!followed->record && !open_record(tree, followed)) ||
        !append(tree, followed->record, DUMP_WINDOW_HEADING, step))
        return false;
    struct span slots = durations_slots(tree, followed->node);
    for (unsigned first = (unsigned)slots.low; first < slots.high; first += SLOTS_PER_OCTAVE) {
        uint64_t counts[SLOTS_PER_OCTAVE];
        durations_in_octave(tree, followed->node, first, counts);
        for (unsigned at = 0; at < SLOTS_PER_OCTAVE; at += SLOTS_PER_ENTRY) {
            unsigned slot = (first + at) >> DUMP_WINDOW_SLOT_SHIFT;
            uint64_t all = 0;
            for (unsigned i = 0; i < SLOTS_PER_ENTRY; i++)
                all += counts[at + i];
            if (all <= followed->noted[slot])
                continue;
            if (!append(tree, followed->record, slot, all - followed->noted[slot]))
                return false;
            followed->noted[slot] = all;
        }
    }
    followed->noted_ticks = followed->node->sum_ticks;
    return true;
}

/* Makes one of the entries that now share a window and a slot. It writes no further than it has read. */
static void merge_entries(struct tree *tree, struct dump_windows *record, unsigned power)
{
    uint64_t *counts = memory_get(COUNTS_BYTES);
    uint32_t count = record->count;
    if (!counts)
        return;
    record->is_merging = true;
    IN_ORDER();
    record->count = 0;
    for (uint32_t at = 0; at < count;) {
        uint64_t step = dump_window_count(*entry_at(tree, record, at));
        for (; at < count; at++) {
            uint64_t entry = *entry_at(tree, record, at);
            if (dump_window_slot(entry) < DUMP_WINDOW_SLOTS)
                counts[dump_window_slot(entry)] += dump_window_count(entry);
            else if (dump_window_count(entry) >> power != step >> power)
                break;
        }
        append(tree, record, DUMP_WINDOW_HEADING, step);
        for (unsigned slot = 0; slot < DUMP_WINDOW_SLOTS; slot++) {
            if (counts[slot])
                append(tree, record, slot, counts[slot]);
            counts[slot] = 0;
        }
    }
    IN_ORDER();
    record->is_merging = false;
    memory_put(counts, COUNTS_BYTES);
}

/* A function that is called once has no percentiles to follow. */
static uint64_t worth_of(const struct dump_node *node)
{
    return excess(node->sum_ticks, node->max_ticks);
}

static uint64_t claim_of(const struct followed *followed)
{
    return followed->quiet_windows < MOST_QUIET_WINDOWS ? MARGIN_FACTOR * worth_of(followed->node) : 0;
}

static void drop(struct windows *windows, struct followed *followed)
{
    followed->node->flags &= (uint16_t)~DUMP_NODE_IN_WINDOWS;
    memory_put(followed->noted, COUNTS_BYTES);
    *followed = windows->followed[--windows->count];
}

/* Returns false if all the nodes that are followed have a better claim. */
static bool make_room(struct recorder *recorder, uint64_t worth_ticks)
{
    struct windows *windows = windows_of(recorder);
    struct followed *weakest = windows->followed;
    for (struct followed *other = weakest + 1; other < windows->followed + windows->count; other++)
        weakest = claim_of(other) < claim_of(weakest) ? other : weakest;
    windows->bar_ticks = claim_of(weakest);
    if (worth_ticks <= windows->bar_ticks)
        return false;
    critical_begin();
    if (weakest->record)
        note(&recorder->tree, weakest, step_of(recorder->thread));
    drop(windows, weakest);
    return true;
}

void windows_consider(struct recorder *recorder, struct dump_node *node)
{
    struct windows *windows = windows_of(recorder);
    if (node->flags & DUMP_NODE_IN_WINDOWS || node->sum_ticks <= windows->bar_ticks ||
        !recorder->thread->window ||
        (windows->count == MOST_FOLLOWED &&
         (worth_of(node) <= windows->bar_ticks || !make_room(recorder, worth_of(node)))))
        return;
    struct followed *followed = &windows->followed[windows->count];
    *followed = (struct followed){.node = node, .power = (uint8_t)power_of(recorder->thread)};
    IN_ORDER();
    windows->count++;
    bool has_first_just_ended = node->calls == 1 && ~node->entered_ticks == recorder->thread->last_ticks;
    if (tree_ref(&recorder->tree, node) <= windows->newest_old && !has_first_just_ended) {
        critical_begin();
        if (!note(&recorder->tree, followed, 0))
            return drop(windows, followed);
    }
    node->flags |= DUMP_NODE_IN_WINDOWS;
}

static uint64_t consider_call(struct recorder *recorder, const struct ended_call *call,
                              const struct shadow_frame *frame)
{
    (void)frame;
    windows_consider(recorder, tree_node_at(&recorder->tree, call->node));
    return UINT64_MAX;
}

static void begin_window(struct recorder *recorder)
{
    uint64_t now = recorder_last_ticks(recorder);
    uint64_t unix_ns = store_header.start_unix_ns + clock_ns_in(excess(now, store_header.start_ticks));
    uint64_t since_ns = store_header.start_unix_ns +
                        clock_ns_in(excess(store_header.control.clear_ticks, store_header.start_ticks));
    uint64_t step = unix_ns / DUMP_WINDOW_STEP_NS;
    unsigned power = 0;
    while (excess(step >> power, since_ns / DUMP_WINDOW_STEP_NS >> power) >= DUMP_WINDOWS_MOST)
        power++;
    recorder->thread->window = step << DUMP_WINDOW_POWER_BITS | power;
    uint64_t end_ns = ((step >> power) + 1) * DUMP_WINDOW_STEP_NS << power;
    recorder->window_end_ticks = now + clock_ticks_in(end_ns - unix_ns) + 1;
}

/* Only one node's entries are merged at a time, which takes some tens of microseconds. */
static void end_window(struct recorder *recorder)
{
    struct windows *windows = windows_of(recorder);
    if (recorder->outer || !tree_is_own(&recorder->tree)) {
        recorder->window_end_ticks = UINT64_MAX;
        return;
    }
    critical_begin();
    bool has_merged = false;
    for (struct followed *followed = windows->followed + windows->count; followed-- > windows->followed;) {
        bool is_quiet = followed->node->sum_ticks == followed->noted_ticks;
        followed->quiet_windows =
            is_quiet ? (uint8_t)least(followed->quiet_windows + 1, MOST_QUIET_WINDOWS) : 0;
        if (followed->record && followed->power < power_of(recorder->thread) && !has_merged) {
            followed->power = (uint8_t)power_of(recorder->thread);
            merge_entries(&recorder->tree, followed->record, followed->power);
            has_merged = true;
        }
        if (!note(&recorder->tree, followed, step_of(recorder->thread)))
            drop(windows, followed);
    }
    windows->bar_ticks = 0;
    windows->newest_old = recorder->thread->window ? recorder->thread->nodes : 0;
    begin_window(recorder);
}

static void clear(struct recorder *recorder)
{
    struct windows *windows = windows_of(recorder);
    while (windows->count)
        drop(windows, windows->followed);
    windows->bar_ticks = windows->newest_old = 0;
    recorder->thread->window = recorder->window_end_ticks = 0;
}

static void release(struct recorder *recorder)
{
    const struct windows *windows = windows_of(recorder);
    for (uint32_t i = 0; i < windows->count; i++)
        memory_put(windows->followed[i].noted, COUNTS_BYTES);
}

static void start(void)
{
    used_bytes = 0;
}

const struct feature windows_feature = {.state = &state,
                                        .dump_opened = start,
                                        .released = release,
                                        .cleared = clear,
                                        .call_ended = consider_call,
                                        .window_ended = end_window};
