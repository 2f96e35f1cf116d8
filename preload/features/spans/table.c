#include "preload/features/spans/table.h"

enum {
    CHUNK_SPANS = 64,
    /* So many places that one is soon found while DUMP_SPAN_MOST_OPEN are taken. */
    MOST_CHUNKS = 8192,
    NEAR_TRIES = 8,
    MOST_TRIES = 48,
    MOST_SPINS = 4096,
    /* The low bits of a state, and a count of the threads that are in the span. The high half is how often
     * the place has been taken, which starts at another number in each process. */
    IS_LOCKED = 1, /* it has the first byte to itself, so that a plain store unlocks */
    IS_OPEN = 1 << 8,
    ONE_THREAD = 1 << 9,
    TURN_SHIFT = 32,
    GENERATION_SHIFT = 24,
};

_Static_assert(MOST_CHUNKS *CHUNK_SPANS > 2 * DUMP_SPAN_MOST_OPEN, "most places are free");

/* A forked child makes its own. */
static struct directory {
    uint64_t identity;
    uint32_t chunk_count; /* that places are sought in */
    struct open_span *chunks[MOST_CHUNKS];
} * directory;

static struct directory *own_directory(void)
{
    struct directory *known = __atomic_load_n(&directory, __ATOMIC_ACQUIRE);
    return known && known->identity == identity_get() ? known : NULL;
}

static struct directory *make_directory(void)
{
    struct directory *known = __atomic_load_n(&directory, __ATOMIC_ACQUIRE);
    struct directory *made = memory_get(sizeof *made);
    if (!made)
        return NULL;
    made->identity = identity_get();
    made->chunk_count = 1;
    if ((known && known->identity == made->identity) || !REPLACE(&directory, &known, made))
        memory_put(made, sizeof *made);
    return own_directory();
}

static struct open_span *make_chunk(struct open_span **link)
{
    struct open_span *made = memory_get(CHUNK_SPANS * sizeof *made);
    struct open_span *known = NULL;
    for (unsigned i = 0; made && i < CHUNK_SPANS; i++)
        made[i].state = (uint64_t)identity_generation() << GENERATION_SHIFT << TURN_SHIFT;
    if (!made || REPLACE(link, &known, made))
        return made;
    memory_put(made, CHUNK_SPANS * sizeof *made);
    return known;
}

static struct open_span *take(struct directory *own, uint32_t place, uint64_t *span)
{
    struct open_span **link = &own->chunks[place / CHUNK_SPANS];
    struct open_span *chunk = __atomic_load_n(link, __ATOMIC_ACQUIRE);
    if (!chunk && !(chunk = make_chunk(link)))
        return NULL;
    struct open_span *open = &chunk[place % CHUNK_SPANS];
    uint64_t state = __atomic_load_n(&open->state, __ATOMIC_RELAXED);
    /* A turn of 0 in the first place would be no span. */
    uint64_t turn = greatest((uint32_t)((state >> TURN_SHIFT) + 1), 1) << TURN_SHIFT;
    if (state & (IS_OPEN | IS_LOCKED) || !REPLACE(&open->state, &state, turn | IS_OPEN | IS_LOCKED))
        return NULL;
    *span = turn | place;
    return open;
}

/* Spans mostly end in the order in which they began, so the next place is mostly free. */
struct open_span *table_add_span(uint64_t *span, uint32_t *cursor)
{
    struct directory *own = own_directory();
    if (!own && !(own = make_directory()))
        return NULL;
    for (;;) {
        uint32_t chunks = __atomic_load_n(&own->chunk_count, __ATOMIC_RELAXED);
        for (unsigned tries = 0; tries < MOST_TRIES; tries++) {
            *cursor =
                tries < NEAR_TRIES ? *cursor + (tries != 0) : table_hash(*cursor + clock_ticks() + tries);
            struct open_span *open = take(own, *cursor & (chunks * CHUNK_SPANS - 1), span);
            if (open)
                return open;
        }
        if (chunks == MOST_CHUNKS)
            return NULL;
        *cursor = chunks * CHUNK_SPANS;
        REPLACE(&own->chunk_count, &chunks, 2 * chunks);
    }
}

static struct open_span *place_for(uint64_t span)
{
    const struct directory *own = own_directory();
    uint32_t place = table_place_of(span);
    struct open_span *chunk = own && place < MOST_CHUNKS * CHUNK_SPANS
                                  ? __atomic_load_n(&own->chunks[place / CHUNK_SPANS], __ATOMIC_ACQUIRE)
                                  : NULL;
    return chunk ? &chunk[place % CHUNK_SPANS] : NULL;
}

/* Returns 0 unless the place still has that span. */
static uint64_t state_of(const struct open_span *open, uint64_t span)
{
    uint64_t state = open ? __atomic_load_n(&open->state, __ATOMIC_ACQUIRE) : 0;
    return (state ^ span) >> TURN_SHIFT || !(state & IS_OPEN) ? 0 : state;
}

static bool has_threads(uint64_t state)
{
    return (uint32_t)state >= ONE_THREAD;
}

static uint64_t less_a_thread(uint64_t state)
{
    return has_threads(state) ? state - ONE_THREAD : state;
}

struct open_span *table_lock_span(uint64_t span, bool is_leaving, bool *is_busy)
{
    struct open_span *open = place_for(span);
    unsigned spins = 0;
    for (uint64_t state; (state = state_of(open, span));) {
        if (state & IS_LOCKED && spins++ < MOST_SPINS)
            continue;
        if (REPLACE(&open->state, &state, (is_leaving ? less_a_thread(state) : state) | IS_LOCKED)) {
            *is_busy = state & IS_LOCKED;
            return *is_busy ? NULL : open;
        }
    }
    return NULL;
}

struct function *table_enter_span(uint64_t span, struct open_span **taken_up)
{
    struct open_span *open = place_for(span);
    for (uint64_t state; (state = state_of(open, span));) {
        struct function *function = open->function;
        bool is_first = !has_threads(state) && !(state & IS_LOCKED);
        if (REPLACE(&open->state, &state, state + ONE_THREAD + (is_first ? IS_LOCKED : 0))) {
            *taken_up = is_first ? open : NULL;
            return function;
        }
    }
    return NULL;
}

struct open_span *table_end_span(uint64_t span, struct open_span *spare)
{
    struct open_span *open = place_for(span);
    unsigned spins = 0;
    for (uint64_t state; (state = state_of(open, span));) {
        bool is_busy = state & IS_LOCKED;
        if (is_busy && spins++ < MOST_SPINS)
            continue;
        /* The place may be another span's as soon as this one has ended. */
        if (is_busy) {
            spare->state = ONE_THREAD;
            spare->function = open->function;
            spare->start_ticks = open->start_ticks;
            spare->queueing = open->queueing;
            spare->tag_count = open->tag_count;
        }
        if (!REPLACE(&open->state, &state, (state | IS_LOCKED) - IS_OPEN))
            continue;
        if (!is_busy)
            return open;
        store_count_caveat(DUMP_CAVEAT_TAG_DROPPED, spare->tag_count);
        spare->tag_count = spare->part_count = spare->host_count = 0;
        spare->lacks_parts = true;
        return spare;
    }
    return NULL;
}

bool table_span_has_threads(const struct open_span *ended)
{
    return has_threads(ended->state);
}
