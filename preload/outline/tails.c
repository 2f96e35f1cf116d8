#include "preload/outline/tails.h"

#include "preload/tree/annexes.h"
#include "preload/tree/durations.h"

enum {
    /* The slowest of this many calls are examined. It is fewer than 100, as the p99 moves with time, and
     * other threads and paths have a say in it. */
    CALLS_PER_TAIL_CALL = 64,
    /* The tails of a thread's costliest nodes are examined from TAILS_LEAST_TICKS on. Of other nodes, only if
     * one call in so many is too long for the hooks' usual path. */
    RAREST_TAIL = 1024,
    /* Where the tail begins is worked out anew when a node's calls have grown by this part. */
    GROWTH_DIVISOR = 8,
    /* Until there are enough calls to tell, those are examined that take so long, and so many times the
       shortest. */
    EARLY_NS = 500000,
    EARLY_FACTOR = 4,
    /* So many of a band's calls are all examined; then ever fewer, down to one in so many. */
    ALL_EXAMINED = 256,
    GREATEST_STRIDE = 32,
};

static struct feature_state state = {.bytes = sizeof(struct parts *)};
static uint64_t used_bytes;

static uint64_t find_tail_ticks(const struct tree *tree, const struct dump_node *node)
{
    if (node->calls < CALLS_PER_TAIL_CALL)
        return node->calls < 2 ? UINT64_MAX
                               : greatest(clock_ticks_in(EARLY_NS), EARLY_FACTOR * node->min_ticks);
    bool is_costly = node->flags & DUMP_NODE_IN_WINDOWS;
    uint64_t least_ticks = is_costly ? TAILS_LEAST_TICKS : DURATIONS_LISTED_TICKS;
    uint64_t above = 0;
    struct span slots = durations_slots(tree, node);
    for (unsigned end = (unsigned)slots.high; end > greatest(slots.low, slot_of(least_ticks));
         end -= SLOTS_PER_OCTAVE) {
        uint64_t counts[SLOTS_PER_OCTAVE];
        durations_in_octave(tree, node, end - SLOTS_PER_OCTAVE, counts);
        for (unsigned i = SLOTS_PER_OCTAVE; i-- > 0;) {
            /* Slow calls that are all alike lie in one slot. It is taken if it has the p99 and not the p50.
             */
            bool is_needed = above < node->calls / 100 && above + counts[i] < node->calls / 2;
            if ((above += counts[i]) > node->calls / CALLS_PER_TAIL_CALL)
                return slot_floor(end - SLOTS_PER_OCTAVE + i + !is_needed);
        }
    }
    /* Any short function is interrupted now and then. That is no tail. */
    return is_costly || above * RAREST_TAIL >= node->calls ? least_ticks : UINT64_MAX;
}

static struct dump_tail_band *band_for(struct tree *tree, struct dump_node *node, uint64_t ticks)
{
    unsigned octave = 63U - (unsigned)__builtin_clzll(ticks);
    struct dump_tail_band *band = annexes_find(tree, node, DUMP_ANNEX_TAIL_BAND, octave);
    return band || !annexes_ration(&used_bytes, sizeof *band)
               ? band
               : annexes_get_keyed(tree, node, DUMP_ANNEX_TAIL_BAND, octave, sizeof *band);
}

struct parts *tails_room(struct recorder *recorder)
{
    struct parts **parts = feature_state_in(recorder, &state);
    return *parts ? *parts : (*parts = memory_get(sizeof **parts));
}

static struct dump_tail_band *choose(struct recorder *recorder, struct place *place, uint64_t ticks,
                                     uint64_t *calls)
{
    struct dump_node *node = place->node;
    if (node->calls >= place->tail_calls) {
        place->tail_ticks = find_tail_ticks(&recorder->tree, node);
        place->tail_calls = node->calls + node->calls / GROWTH_DIVISOR;
    }
    struct dump_tail_band *band = ticks >= place->tail_ticks ? band_for(&recorder->tree, node, ticks) : NULL;
    if (!band)
        return NULL;
    *calls = least(1 + band->seen++ / ALL_EXAMINED, GREATEST_STRIDE);
    if (trail_random(&recorder->trail, (uint32_t)*calls))
        return NULL;
    pause_begin();
    return tails_room(recorder) ? band : NULL;
}

struct dump_tail_band *tails_choose(struct recorder *recorder, struct dump_node *node, uint64_t ticks,
                                    uint64_t *calls)
{
    struct place *place = ticks >= TAILS_LEAST_TICKS ? tree_place(&recorder->tree, node) : NULL;
    return place ? choose(recorder, place, ticks, calls) : NULL;
}

static uint64_t end_call(struct recorder *recorder, const struct ended_call *call,
                         const struct shadow_frame *frame)
{
    struct place *place = frame && !recorder->outer && call->ticks >= TAILS_LEAST_TICKS
                              ? tree_place(&recorder->tree, frame->node)
                              : NULL;
    if (!place)
        return TAILS_LEAST_TICKS;
    uint64_t calls = 0;
    struct dump_tail_band *band = choose(recorder, place, call->ticks, &calls);
    if (band) {
        parts_since(tails_room(recorder), recorder, call->node, frame->start_ticks);
        parts_add_to_band(tails_room(recorder), &recorder->tree, band, calls);
    }
    /* The calls of the tail must all come here. */
    frame->node->usual_end = least(frame->node->usual_end, place->tail_ticks);
    /* A node with few calls has yet to show where its tail begins. */
    return frame->node->calls < 4 * (uint64_t)CALLS_PER_TAIL_CALL ? DURATIONS_LISTED_TICKS
                                                                  : place->tail_ticks;
}

static void start(void)
{
    used_bytes = 0;
}

static void release(struct recorder *recorder)
{
    memory_put(*(struct parts **)feature_state_in(recorder, &state), sizeof(struct parts));
}

const struct feature tails_feature = {
    .state = &state, .dump_opened = start, .released = release, .call_ended = end_call};
