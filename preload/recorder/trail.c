#include "preload/recorder/trail.h"

#include "preload/config/settings.h"

enum {
    /* A sample takes about a thousandth of this, and more when the caches are cold. */
    PERIOD_NS = 30000,
    BUDGET_FACTOR = 2,
    /* A mark of each level stands for 2 to this power times as much as one of the level before. */
    LEVEL_SHIFT = 3,
    /* Further behind than this, the thread's clock has been moved. */
    MOST_PERIODS_AT_ONCE = 64,
};

uint64_t trail_random(struct trail *trail, uint32_t end)
{
    trail->dice = trail->dice * UINT64_C(6364136223846793005) + 1;
    return (trail->dice >> 32) * end >> 32;
}

/* A mark that leaves a level stands, in the next, for as many of that one's periods as end within it. */
void trail_add(struct trail *trail, struct trail_mark mark)
{
    uint64_t period_ticks = trail->period_ticks;
    for (unsigned level = 0; mark.ticks && mark.node && period_ticks;) {
        struct trail_mark *slot = &trail->marks[level][trail->levels[level].count++ % TRAIL_MARKS];
        struct trail_mark oldest = *slot;
        *slot = mark;
        if (++level == TRAIL_LEVELS)
            return;
        period_ticks <<= LEVEL_SHIFT;
        uint64_t ticks = trail->levels[level].spare_ticks + oldest.ticks;
        trail->levels[level].spare_ticks = ticks < period_ticks ? ticks : ticks % period_ticks;
        mark = oldest;
        mark.ticks = ticks - trail->levels[level].spare_ticks;
        mark.is_exact = false;
    }
}

void trail_sample(struct trail *trail, const struct tree *tree, const struct shadow_frame *floor,
                  const struct shadow_frame *running, uint64_t now)
{
    if (now - trail->due_ticks >= MOST_PERIODS_AT_ONCE * trail->period_ticks) {
        trail->period_ticks =
            greatest(clock_ticks_in(settings.budget_ppm ? BUDGET_FACTOR * PERIOD_NS : PERIOD_NS), 2);
        trail->due_ticks = now + trail->period_ticks;
    }
    const struct shadow_frame *frame = running;
    while (frame > floor && frame->start_ticks > trail->due_ticks)
        frame--;
    while (trail->due_ticks <= now) {
        while (frame < running && frame[1].start_ticks <= trail->due_ticks)
            frame++;
        if (frame > floor)
            trail_add(trail, (struct trail_mark){.at_ticks = trail->due_ticks,
                                                 .ticks = trail->period_ticks,
                                                 .node = tree_ref(tree, frame->node),
                                                 .calls = (uint32_t)frame->node->calls});
        /* No loop of the program's can keep step with this. */
        trail->due_ticks += trail->period_ticks / 2 + trail_random(trail, (uint32_t)trail->period_ticks);
    }
}

const struct trail_mark *trail_next(const struct trail *trail, struct trail_cursor *cursor,
                                    uint64_t since_ticks)
{
    if (cursor->taken == TRAIL_MARKS)
        *cursor = (struct trail_cursor){cursor->level + 1, 0};
    if (cursor->level == TRAIL_LEVELS)
        return NULL;
    const struct trail_mark *mark =
        &trail->marks[cursor->level][(trail->levels[cursor->level].count - ++cursor->taken) % TRAIL_MARKS];
    return mark->ticks && mark->at_ticks >= since_ticks ? mark : NULL;
}
