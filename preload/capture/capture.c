#include "preload/capture/capture.h"

#include "preload/capture/slow.h"
#include "preload/capture/trace.h"
#include "preload/capture/usage.h"
#include "preload/events.h"
#include "preload/process/threads.h"
#include "preload/stats/annexes.h"
#include "preload/stats/durations.h"

void capture_start(void)
{
    slow_start();
    trace_start();
}

void capture_add_off_cpu(struct tree *tree, struct dump_node *node, const struct dump_usage *usage)
{
    struct dump_off_cpu *off_cpu =
        usage->blocked_ticks || usage->preempted_ticks ? annexes_get(tree, node, DUMP_ANNEX_OFF_CPU) : NULL;
    if (!off_cpu)
        return;
    off_cpu->blocked_ticks += usage->blocked_ticks;
    off_cpu->event_ticks += usage->event_ticks;
    off_cpu->preempted_ticks += usage->preempted_ticks;
    off_cpu->waits += usage->blocked_ticks != 0;
}

void capture_gap(struct recorder *recorder, const struct frame *running, uint64_t ticks)
{
    bool is_in_call = running > recorder_floor(recorder);
    /* Below a nested recorder's calls, the time is the outer one's. */
    if (ticks < usage_long_gap_ticks() || (recorder->outer && !is_in_call))
        return;
    struct dump_usage usage = usage_take(ticks);
    if (!is_in_call)
        return;
    if (recorder->thread->waiting_ticks == recorder->thread->last_ticks - ticks)
        usage.event_ticks = usage.blocked_ticks;
    uint64_t more_ticks = usage_take_aftermath();
    recorder_advance(recorder->thread, running->node, recorder->thread->last_ticks + more_ticks, INT64_MAX);
    usage.preempted_ticks += more_ticks;
    ticks += more_ticks;
    if (!sift_holds_gap(recorder, running->node, &usage))
        capture_add_off_cpu(&recorder->tree, running->node, &usage);
    journal_add_gap(recorder, running, ticks, &usage);
}

void capture_trace(struct recorder *recorder, const struct ended_call *call)
{
    if (call->ticks >= trace_least_ticks && call->node)
        trace_add(recorder, call);
}

void capture_call(struct recorder *recorder, const struct frame *frame)
{
    struct ended_call call = recorder_ended_call(recorder, frame);
    capture_trace(recorder, &call);
    if (call.ticks >= slow_least_ticks && call.node)
        slow_offer(recorder, &(struct slow_span){frame->node, frame - 1, frame->start_ticks, 0});
}

/* Calls that are too long for the usual path leave it anyway. */
static bool needs_every_exit(const struct recorder *recorder)
{
    return recorder->sift.is_undecided || trace_least_ticks < DURATIONS_LISTED_TICKS;
}

/* A signal handler may give the pause up at any point. */
static void end_pause(struct dump_thread *thread)
{
    uint64_t since_ticks = __atomic_load_n(&pause_since_ticks, __ATOMIC_RELAXED);
    if (!since_ticks)
        return;
    struct usage_pause pause = usage_end_pause(since_ticks);
    if (arch_replace(&pause_since_ticks, since_ticks, 0)) {
        thread->paused_ticks += pause.ticks;
        thread->own_ticks += pause.cpu_ticks;
    }
}

void capture_finish(struct recorder *recorder)
{
    if (recorder->thread->last_ticks >= recorder->journal.due_ticks && !recorder->sift.is_undecided)
        journal_close_window(recorder, recorder->top);
    if (perf_is_on) {
        pause_begin();
        perf_resume(recorder);
    }
    end_pause(recorder->thread);
    recorder->long_gap_ticks = usage_long_gap_ticks();
    recorder->due_ticks =
        needs_every_exit(recorder) ? 0 : least(recorder->chores_ticks, recorder->journal.due_ticks);
}

void capture_expect_wait(void)
{
    const struct recorder *recorder = events_thread.recorder;
    if (recorder && threads_owns(recorder) && !(store_header.control.epoch & DUMP_EPOCH_PAUSED))
        recorder->thread->waiting_ticks = recorder->thread->last_ticks;
}

void capture_clear(struct recorder *recorder)
{
    recorder->sift.is_undecided = false;
    journal_forget(&recorder->journal, 0);
    trace_hand_in(recorder);
}

void capture_release(struct recorder *recorder)
{
    trace_hand_in(recorder);
    journal_release(&recorder->journal);
    sift_release(&recorder->sift);
}
