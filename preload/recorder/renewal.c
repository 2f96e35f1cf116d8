#include "preload/recorder/renewal.h"

enum {
    /* A path is in use if it has been taken within this time. Counts are that far apart at first, and in the
       end so many times as far. */
    RECENT_NS = 100000000,
    MOST_DOUBLINGS = 5,
    /* There is more room if no more than this part of the paths is in use. */
    USED_DIVISOR = 4,
    PLACES_PER_SLICE = 256,
    SLICE_INTERVAL_NS = 500000,
};

struct census {
    uint64_t due_ticks;
    uint64_t recent_ticks;
    const struct place *next; /* NULL between counts */
    uint32_t in_use;
    uint32_t doublings;
};

static struct feature_state state = {.bytes = sizeof(struct census)};

static void count_slice(struct census *census)
{
    pause_begin();
    for (int left = PLACES_PER_SLICE; census->next && left; census->next = census->next->next_used, left--) {
        const struct dump_node *node = census->next->node;
        census->in_use +=
            dump_node_is_open(node) || (node->entered_ticks && ~node->entered_ticks >= census->recent_ticks);
    }
}

static uint64_t work(struct recorder *recorder)
{
    struct tree *tree = &recorder->tree;
    if (tree_has_room(tree) || tree->node_count >= TREE_MOST_RENEWED_NODES)
        return UINT64_MAX;
    struct census *census = feature_state_in(recorder, &state);
    uint64_t now = recorder->thread->last_ticks;
    if (now < census->due_ticks)
        return census->due_ticks;
    if (!census->next)
        *census =
            (struct census){0, excess(now, clock_ticks_in(RECENT_NS)), tree->used, 0, census->doublings};
    count_slice(census);
    if (census->next)
        return census->due_ticks = now + clock_ticks_in(SLICE_INTERVAL_NS);
    if (census->in_use <= tree->node_count / USED_DIVISOR) {
        critical_begin();
        tree->renewed_nodes =
            (uint32_t)least(tree->node_count - census->in_use, TREE_MOST_RENEWED_NODES - TREE_MOST_NODES);
        tree->renewals++;
        census->doublings = 0;
    }
    return census->due_ticks =
               now + (clock_ticks_in(RECENT_NS) << least(census->doublings++, MOST_DOUBLINGS));
}

/* The list of places is the tenant's. */
static void start_thread(struct recorder *recorder)
{
    *(struct census *)feature_state_in(recorder, &state) = (struct census){0};
}

const struct feature renewal_feature = {.state = &state, .thread_started = start_thread, .work = work};
