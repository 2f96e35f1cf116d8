#include "preload/features/spans/table.h"

enum {
    CHUNK_SPANS = 64,
    /* So many places that one is soon found while DUMP_SPAN_MOST_OPEN are taken. */
    MOST_CHUNKS = 8192,
    NEAR_TRIES = 8,
    MOST_TRIES = 48,
    MOST_SPINS = 20000,
    /* The low bits of a state. Above them is how often the place has been taken, which starts at another
     * number in each process. */
    IS_TAKEN = 1,
    IS_LOCKED = 2,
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
    if (state & IS_TAKEN || !REPLACE(&open->state, &state, turn | IS_TAKEN | IS_LOCKED))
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

struct open_span *table_lock_span(uint64_t span)
{
    const struct directory *own = own_directory();
    uint32_t place = table_place_of(span);
    struct open_span *chunk = own && place < MOST_CHUNKS * CHUNK_SPANS
                                  ? __atomic_load_n(&own->chunks[place / CHUNK_SPANS], __ATOMIC_ACQUIRE)
                                  : NULL;
    if (!chunk)
        return NULL;
    struct open_span *open = &chunk[place % CHUNK_SPANS];
    uint64_t unlocked = (span - place) | IS_TAKEN;
    for (unsigned spins = 0; spins < MOST_SPINS; spins++) {
        uint64_t state = unlocked;
        if (REPLACE(&open->state, &state, unlocked | IS_LOCKED))
            return open;
        if (state != (unlocked | IS_LOCKED))
            return NULL;
    }
    return NULL;
}

void table_unlock_span(struct open_span *open)
{
    __atomic_store_n(&open->state, open->state & ~(uint64_t)IS_LOCKED, __ATOMIC_RELEASE);
}

void table_drop_span(struct open_span *open)
{
    __atomic_store_n(&open->state, open->state & ~(uint64_t)(IS_LOCKED | IS_TAKEN), __ATOMIC_RELEASE);
}
