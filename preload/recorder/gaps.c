#include "preload/recorder/gaps.h"

#include "preload/recorder/habits.h"
#include "preload/recorder/subjects.h"
#include "preload/recorder/usage.h"
#include "preload/tree/annexes.h"

/* So many page faults, each of which may take so long, account for a gap. */
enum { LEAST_FAULTS = 8, FAULT_NS = 6000 };

struct dump_wait *gaps_wait_for(struct tree *tree, struct dump_node *node, dump_ref subject)
{
    struct dump_wait *wait = NULL;
    unsigned others = 0;
    while ((wait = annexes_next(tree, node, DUMP_ANNEX_WAIT, wait)) && wait->head.key != subject)
        others++;
    if (wait)
        return wait;
    dump_ref pool = ((const struct dump_wait_subject *)(tree->base + subject))->pool;
    return annexes_get_keyed(tree, node, DUMP_ANNEX_WAIT,
                             pool && others >= DUMP_WAITS_PER_NODE ? pool : subject, sizeof *wait);
}

void gaps_add_off_cpu(struct recorder *recorder, struct dump_node *node, const struct gap *gap)
{
    const struct dump_usage *usage = &gap->usage;
    struct dump_off_cpu *off_cpu =
        usage->blocked_ticks || usage->preempted_ticks
            ? annexes_get(&recorder->tree, node, DUMP_ANNEX_OFF_CPU, sizeof(struct dump_off_cpu))
            : NULL;
    if (!off_cpu)
        return;
    off_cpu->blocked_ticks += usage->blocked_ticks;
    off_cpu->event_ticks += usage->event_ticks;
    off_cpu->preempted_ticks += usage->preempted_ticks;
    off_cpu->waits += usage->blocked_ticks != 0;
    if (gap->waited.subject)
        gaps_count_wait(gaps_wait_for(&recorder->tree, node, gap->waited.subject), gap->waited.ticks);
}

static void name_wait(struct recorder *recorder, const struct dump_node *node, struct gap *gap)
{
    const struct wait *wait = recorder->blocking;
    dump_ref subject = wait && gap->usage.blocked_ticks ? subjects_identify(recorder, node, wait) : 0;
    if (!subject)
        return;
    gap->waited = (struct dump_waited){subject, tree_ref(&recorder->tree, node),
                                       least(wait->ticks, gap->usage.blocked_ticks)};
    if (dump_wait_is_for_events(((const struct dump_wait_subject *)(recorder->tree.base + subject))->kind))
        gap->usage.event_ticks = gap->waited.ticks;
}

static void add_to_trail(struct recorder *recorder, const struct dump_node *node, const struct gap *gap)
{
    const struct dump_usage *usage = &gap->usage;
    uint64_t running_ticks = excess(gap->ticks, usage->blocked_ticks + usage->preempted_ticks);
    bool is_faulting =
        usage->faults >= LEAST_FAULTS && running_ticks / usage->faults <= clock_ticks_in(FAULT_NS);
    const struct trail_mark parts[] = {
        {.cause = is_faulting ? DUMP_CAUSE_FAULTS : DUMP_CAUSE_RUNNING,
         .ticks = running_ticks,
         .calls = (uint32_t)node->calls},
        {.cause = DUMP_CAUSE_PREEMPTED, .ticks = usage->preempted_ticks},
        {.cause = DUMP_CAUSE_BLOCKED, .ticks = usage->blocked_ticks - gap->waited.ticks},
        {.cause = DUMP_CAUSE_BLOCKED, .ticks = gap->waited.ticks, .subject = gap->waited.subject},
    };
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        struct trail_mark mark = parts[i];
        mark.at_ticks = recorder->thread->last_ticks - gap->ticks / 2;
        mark.node = tree_ref(&recorder->tree, node);
        mark.is_exact = true;
        trail_add(&recorder->trail, mark);
    }
}

/* `running`, which may be the floor, has had the thread's last `ticks` with no hook. This may add to them. */
static void explain_gap(struct recorder *recorder, const struct shadow_frame *running, uint64_t ticks)
{
    bool is_in_call = running > recorder_floor(recorder);
    /* Below a nested recorder's calls, the time is the outer one's. */
    if (recorder->outer && !is_in_call)
        return;
    bool is_asked = false;
    struct gap gap = {.ticks = ticks,
                      .usage = habits_explain(recorder, is_in_call ? running->node : &recorder->tree.floor,
                                              ticks, &is_asked)};
    uint64_t off_ticks = gap.usage.blocked_ticks + gap.usage.preempted_ticks;
    if (gap.usage.blocked_ticks)
        recorder->blocked_ticks = recorder->thread->last_ticks;
    /* Work that was due at some time can as well wait for the thread to have run that long. */
    if (!is_asked && recorder->work_ticks && recorder->work_ticks != UINT64_MAX)
        recorder->work_ticks += off_ticks;
    if (!is_in_call) {
        if (is_asked)
            FEATURES_TELL(gap_ended, recorder, running, &gap);
        else
            recorder->untold_ticks += off_ticks;
        return;
    }
    uint64_t more_ticks = is_asked ? usage_take_aftermath() : 0;
    recorder_advance(recorder->thread, running->node, recorder->thread->last_ticks + more_ticks, INT64_MAX);
    trail_skip(&recorder->trail, more_ticks);
    gap.usage.preempted_ticks += more_ticks;
    gap.ticks += more_ticks;
    name_wait(recorder, running->node, &gap);
    add_to_trail(recorder, running->node, &gap);
    if (!is_asked && !off_ticks)
        return;
    if (!recorder->is_provisional || !FEATURES_ASK(holds_gap, recorder, running->node, &gap))
        gaps_add_off_cpu(recorder, running->node, &gap);
    FEATURES_TELL(gap_ended, recorder, running, &gap);
}

void gaps_look_back(struct recorder *recorder, const struct shadow_frame *running, uint64_t ticks)
{
    bool is_long =
        recorder->blocking || (ticks >= recorder->long_gap_ticks && ticks >= usage_long_gap_ticks());
    uint64_t sampled_ticks = recorder->thread->last_ticks - (is_long ? ticks : 0);
    if (sampled_ticks >= recorder->trail.due_ticks)
        trail_sample(&recorder->trail, &recorder->tree, recorder_floor(recorder), running, sampled_ticks);
    if (is_long) {
        trail_skip(&recorder->trail, ticks);
        struct wait *wait = &recorder->under_way;
        bool is_cut_short = wait->name && recorder->thread->last_ticks - wait->ticks <= ticks;
        if (is_cut_short) {
            wait->ticks = recorder->thread->last_ticks - wait->ticks;
            recorder->blocking = wait;
        }
        explain_gap(recorder, running, ticks);
        recorder->blocking = NULL;
        if (is_cut_short)
            wait->name = NULL;
    }
    recorder_set_due(recorder);
    if (recorder_last_ticks(recorder) >= recorder->window_end_ticks)
        FEATURES_TELL(window_ended, recorder);
}

void gaps_tell_of_waits(struct recorder *recorder)
{
    uint64_t ticks = recorder->untold_ticks;
    recorder->untold_ticks = 0;
    if (ticks)
        FEATURES_TELL(gap_ended, recorder, recorder_floor(recorder),
                      &(struct gap){.ticks = ticks, .usage.blocked_ticks = ticks});
}
