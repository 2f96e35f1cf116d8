#include "preload/recorder/habits.h"

#include "preload/config/settings.h"
#include "preload/recorder/feature.h"
#include "preload/recorder/usage.h"

enum {
    /* After one doubt in so many, so many gaps in a row are asked about. The first answer covers the
       estimated gaps too, and teaches nothing. */
    DOUBTS_PER_LESSON = 4,
    ASKS_IN_A_ROW = 4,
    MOST_ESTIMATES_IN_A_ROW = 256,
    /* A place has a habit after so many lessons. It waits if its score is as high: a wait adds one, and any
       other gap takes two off. */
    LESSONS = 3,
    BEST_SCORE = 7,
    /* Where there is no habit of waiting, a gap is worth asking about only if it is so much more than so many
       times the usual. */
    NOTABLE_NS = 200000,
    NOTABLE_FACTOR = 2,
};

static _Thread_local struct {
    unsigned doubts, asks_due;
    unsigned estimates; /* since the last answer */
} thread;

void habits_doubt(void)
{
    thread.asks_due = thread.doubts++ % DOUBTS_PER_LESSON ? greatest(thread.asks_due, 1) : ASKS_IN_A_ROW;
}

static void learn(struct habit *habit, uint64_t ticks, const struct dump_usage *usage)
{
    uint64_t off_ticks = usage->blocked_ticks + usage->preempted_ticks;
    habit->lessons += habit->lessons < LESSONS;
    if (off_ticks < ticks / 4) {
        habit->score = (uint8_t)excess(habit->score, 2);
        habit->busy_ticks =
            (uint32_t)least((3 * (uint64_t)habit->busy_ticks + ticks) / 4, clock_ticks_in(2 * NOTABLE_NS));
        return;
    }
    uint64_t cpu_ticks = least(excess(ticks, off_ticks), UINT32_MAX);
    habit->cpu_ticks =
        (uint32_t)(habit->score ? (3 * (uint64_t)habit->cpu_ticks + cpu_ticks) / 4 : cpu_ticks);
    habit->score += habit->score < BEST_SCORE;
    habit->is_preempted = usage->preempted_ticks > usage->blocked_ticks;
}

static struct habit *habit_of(struct recorder *recorder, const struct dump_node *node)
{
    if (node == &recorder->tree.floor)
        return &recorder->floor_habit;
    struct place *place = tree_place(&recorder->tree, node);
    return place ? &place->habit : NULL;
}

struct dump_usage habits_explain(struct recorder *recorder, const struct dump_node *node, uint64_t ticks,
                                 bool *is_asked)
{
    struct habit *habit = settings.budget_ppm && settings.may_sample && !features_want_every_hook
                              ? habit_of(recorder, node)
                              : NULL;
    if (thread.estimates == MOST_ESTIMATES_IN_A_ROW && !thread.asks_due)
        habits_doubt();
    /* Where a place waits in a function that is timed, the habit is that function's, and its other gaps
     * compute. */
    if (habit && recorder->blocking && !habit->is_named)
        *habit = (struct habit){.is_named = true};
    bool is_habit = habit && habit->is_named == (recorder->blocking != NULL);
    bool waits = is_habit && habit->score >= LESSONS;
    uint64_t habit_ticks = recorder->blocking ? least(recorder->blocking->ticks, ticks) : ticks;
    *is_asked =
        !habit || thread.asks_due || habit->lessons < LESSONS ||
        (!waits && ticks >= clock_ticks_in(NOTABLE_NS) + NOTABLE_FACTOR * (uint64_t)habit->busy_ticks);
    if (*is_asked) {
        struct dump_usage usage = usage_take(ticks, recorder->blocking, recorder->tree.space.taken_bytes);
        if (is_habit && !thread.estimates)
            learn(habit, habit_ticks, &usage);
        thread.asks_due -= thread.asks_due != 0;
        thread.estimates = 0;
        return usage;
    }
    thread.estimates++;
    uint64_t off_ticks = waits ? excess(habit_ticks, habit->cpu_ticks) : 0;
    if (off_ticks)
        store_flag(DUMP_HEADER_WAITS_ESTIMATED);
    return usage_assume(habit->is_preempted ? (struct dump_usage){.preempted_ticks = off_ticks}
                                            : (struct dump_usage){.blocked_ticks = off_ticks});
}
