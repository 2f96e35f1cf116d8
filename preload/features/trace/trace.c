#include "preload/features/trace/trace.h"

#include "preload/config/settings.h"
#include "preload/recorder/tags.h"
#include "preload/tree/durations.h"

/* A recorder's chunks double in size, up to a bound that keeps a new one's page faults a short pause, and to
 * this part of CYGPROF_MAX_SIZE. */
enum { FIRST_CAPACITY = 32, GREATEST_CAPACITY = 1024, SIZE_DIVISOR = 32 };

#define MOST_TICKS ((UINT64_C(1) << 48) - 1)

static uint64_t least_ticks = UINT64_MAX; /* no shorter call is traced */
static struct feature_state state = {.bytes = sizeof(struct dump_trace *)};
static struct lock filled_lock;

/* The chunks that nobody writes to. */
static struct {
    struct dump_trace *oldest;
    struct dump_trace *newest;
} filled;

static struct dump_trace **chunk_of(const struct recorder *recorder)
{
    return feature_state_in(recorder, &state);
}

static void start(void)
{
    filled.oldest = filled.newest = NULL;
}

/* The dump has the greatest bound that there has been: below it, calls may be missing. */
static void follow_settings(void)
{
    least_ticks = settings.traces ? clock_ticks_in(settings.trace_least_ns) : UINT64_MAX;
    if (!settings.traces)
        return;
    store_header.trace_least_ns = greatest(store_header.trace_least_ns, settings.trace_least_ns);
    store_flag(DUMP_HEADER_TRACED);
}

/* The recorder will write no more to its chunk. */
static void hand_in(struct recorder *recorder)
{
    struct dump_trace *chunk = *chunk_of(recorder);
    if (!chunk)
        return;
    LOCK_SCOPE(&filled_lock);
    *chunk_of(recorder) = NULL;
    chunk->next_filled = 0;
    if (filled.oldest)
        filled.newest->next_filled = (dump_address)chunk;
    else
        filled.oldest = chunk;
    filled.newest = chunk;
}

static size_t bytes_for(uint32_t capacity)
{
    return sizeof(struct dump_trace) + capacity * sizeof(struct dump_trace_call);
}

/* The last quarter of the dump is left to the call trees. */
static bool has_room(uint32_t capacity)
{
    return !store_is_full() && store_header.used_bytes + bytes_for(capacity) <= settings.max_bytes / 4 * 3;
}

static struct dump_trace *new_chunk(uint32_t capacity)
{
    struct dump_trace head = {.capacity = capacity};
    dump_ref ref = has_room(capacity) ? store_add_listed(&store_header.traces, bytes_for(capacity), &head,
                                                         sizeof head, &head.older)
                                      : 0;
    return ref ? (struct dump_trace *)(store_base() + ref) : NULL;
}

static struct dump_trace *take_oldest(void)
{
    LOCK_SCOPE(&filled_lock);
    struct dump_trace *chunk = filled.oldest;
    if (!chunk)
        return NULL;
    filled.oldest = (struct dump_trace *)chunk->next_filled;
    store_count_caveat(DUMP_CAVEAT_TRACE_DROPPED,
                       chunk->clears == store_header.control.clears ? chunk->count : 0);
    chunk->count = 0;
    IN_ORDER();
    return chunk;
}

static struct dump_trace *next_chunk(struct recorder *recorder, uint64_t first_ticks)
{
    uint64_t most =
        least(GREATEST_CAPACITY, settings.max_bytes / SIZE_DIVISOR / sizeof(struct dump_trace_call));
    uint32_t capacity =
        (uint32_t)least(*chunk_of(recorder) ? 2 * (*chunk_of(recorder))->capacity : FIRST_CAPACITY, most);
    if (!tree_is_own(&recorder->tree) || (!*chunk_of(recorder) && !filled.oldest && !has_room(capacity)))
        return NULL;
    critical_begin();
    hand_in(recorder);
    const struct dump_trace *oldest = __atomic_load_n(&filled.oldest, __ATOMIC_ACQUIRE);
    bool is_void = oldest && oldest->clears != store_header.control.clears;
    struct dump_trace *chunk = is_void ? NULL : new_chunk(capacity);
    if (!chunk && !(chunk = take_oldest()))
        return NULL;
    chunk->first_ticks = first_ticks;
    chunk->clears = recorder->thread->clears;
    return *chunk_of(recorder) = chunk;
}

static void add_tags(struct dump_trace *chunk, const struct text *tags, uint32_t pieces, uint64_t end_ticks)
{
    for (const char *at = tags->chars; pieces--; at += DUMP_TRACE_PIECE_BYTES) {
        struct dump_trace_tags piece = {.end_ticks = end_ticks, .node = DUMP_TRACE_TAGS};
        for (size_t i = 0; i < DUMP_TRACE_PIECE_BYTES && at + i < tags->chars + tags->length; i++)
            *(i < sizeof piece.first ? &piece.first[i] : &piece.second[i - sizeof piece.first]) = at[i];
        __builtin_memcpy(&chunk->calls[chunk->count], &piece, sizeof piece);
        IN_ORDER();
        chunk->count++;
    }
}

static void add(struct recorder *recorder, const struct ended_call *call, const struct text *tags)
{
    uint32_t pieces = tags && tags->length ? (uint32_t)(tags->length / DUMP_TRACE_PIECE_BYTES + 1) : 0;
    struct dump_trace *chunk = *chunk_of(recorder);
    if ((!chunk || chunk->count + pieces >= chunk->capacity) &&
        !(chunk = next_chunk(recorder, call->end_ticks)))
        return store_count_caveat(DUMP_CAVEAT_TRACE_DROPPED, 1);
    if (pieces && chunk->count + pieces < chunk->capacity)
        add_tags(chunk, tags, pieces, call->end_ticks);
    uint64_t ticks = least(call->ticks, MOST_TICKS);
    chunk->calls[chunk->count] = (struct dump_trace_call){.end_ticks = call->end_ticks,
                                                          .ticks_low = (uint32_t)ticks,
                                                          .ticks_high = (uint16_t)(ticks >> 32),
                                                          .depth = (uint16_t)least(call->depth, UINT16_MAX),
                                                          .node = call->node,
                                                          .tid = recorder->thread->tid};
    IN_ORDER();
    chunk->count++;
}

static __attribute__((noinline)) void add_with_tags(struct recorder *recorder, const struct ended_call *call,
                                                    const struct shadow_frame *frame)
{
    char chars[DUMP_TRACE_TAG_PIECES * DUMP_TRACE_PIECE_BYTES];
    struct text tags = text_in(chars, sizeof chars);
    tags_list(recorder, &tags, call->depth + 1, frame->start_ticks, false);
    add(recorder, call, &tags);
}

static uint64_t offer(struct recorder *recorder, const struct ended_call *call,
                      const struct shadow_frame *frame)
{
    if (call->ticks >= least_ticks && frame && recorder->tags)
        add_with_tags(recorder, call, frame);
    else if (call->ticks >= least_ticks)
        add(recorder, call, call->tags);
    return least_ticks;
}

/* Calls that are too long for the usual path leave it anyway. For shorter ones, every exit has to. */
static uint64_t next_due(struct recorder *recorder)
{
    (void)recorder;
    return least_ticks < DURATIONS_LISTED_TICKS ? 0 : UINT64_MAX;
}

const struct feature trace_feature = {.state = &state,
                                      .dump_opened = start,
                                      .settings_changed = follow_settings,
                                      .released = hand_in,
                                      .cleared = hand_in,
                                      .work = next_due,
                                      .call_ended = offer};
