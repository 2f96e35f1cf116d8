#include "preload/capture/trace.h"

#include "preload/process/settings.h"
#include "preload/process/threads.h"

/* A recorder's chunks double in size, up to a bound and to this part of CYGPROF_MAX_SIZE. */
enum { FIRST_CAPACITY = 32, GREATEST_CAPACITY = 8192, SIZE_DIVISOR = 32 };

#define MOST_TICKS ((UINT64_C(1) << 48) - 1)

uint64_t trace_least_ticks = UINT64_MAX;

/* The chunks that nobody writes to. */
static struct {
    struct dump_trace *oldest;
    struct dump_trace *newest;
} filled;

void trace_start(void)
{
    filled.oldest = filled.newest = NULL;
    if (!settings.traces)
        return;
    trace_least_ticks = clock_ticks_in(settings.trace_least_ns);
    store_header.trace_least_ns = settings.trace_least_ns;
    store_flag(DUMP_HEADER_TRACED);
}

void trace_hand_in(struct recorder *recorder)
{
    struct dump_trace *chunk = recorder->trace;
    if (!chunk)
        return;
    lock_take();
    recorder->trace = NULL;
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
    dump_ref ref = has_room(capacity) ? store_add_shared(bytes_for(capacity)) : 0;
    if (!ref)
        return NULL;
    struct dump_trace *chunk = (struct dump_trace *)(store_base() + ref);
    chunk->older = store_header.traces;
    chunk->capacity = capacity;
    IN_ORDER();
    store_header.traces = ref;
    return chunk;
}

static struct dump_trace *take_oldest(void)
{
    struct dump_trace *chunk = filled.oldest;
    if (!chunk)
        return NULL;
    filled.oldest = (struct dump_trace *)chunk->next_filled;
    store_doubt(DUMP_DOUBT_TRACE_DROPPED, chunk->clears == store_header.control.clears ? chunk->count : 0);
    chunk->count = 0;
    IN_ORDER();
    return chunk;
}

static struct dump_trace *next_chunk(struct recorder *recorder, uint64_t first_ticks)
{
    uint64_t most =
        least(GREATEST_CAPACITY, settings.max_bytes / SIZE_DIVISOR / sizeof(struct dump_trace_call));
    uint32_t capacity =
        (uint32_t)least(recorder->trace ? 2 * recorder->trace->capacity : FIRST_CAPACITY, most);
    if (!threads_owns(recorder) || (!recorder->trace && !filled.oldest && !has_room(capacity)))
        return NULL;
    lock_take();
    trace_hand_in(recorder);
    bool is_void = filled.oldest && filled.oldest->clears != store_header.control.clears;
    struct dump_trace *chunk = is_void ? NULL : new_chunk(capacity);
    if (!chunk && !(chunk = take_oldest()))
        return NULL;
    chunk->first_ticks = first_ticks;
    chunk->clears = recorder->thread->clears;
    return recorder->trace = chunk;
}

void trace_add(struct recorder *recorder, const struct ended_call *call)
{
    struct dump_trace *chunk = recorder->trace;
    if ((!chunk || chunk->count >= chunk->capacity) && !(chunk = next_chunk(recorder, call->end_ticks)))
        return store_doubt(DUMP_DOUBT_TRACE_DROPPED, 1);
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
