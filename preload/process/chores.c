#include "preload/process/chores.h"

#include "preload/capture/timer.h"
#include "preload/patch/budget.h"
#include "preload/process/process.h"
#include "preload/process/settings.h"
#include "preload/process/trial.h"

void chores_do(struct recorder *recorder)
{
    lock_take();
    if (!store_header.call_cost_q8)
        trial_measure_hooks();
    if (process_clocks_are_stale())
        process_note_clocks();
    timer_attend();
    uint64_t due_ticks = clock_ticks() + process_clocks_wait_ticks();
    if (settings.budget_ppm)
        due_ticks = least(due_ticks, budget_review(recorder));
    /* The pause that this is will be taken off the thread's clock. */
    recorder->chores_ticks = due_ticks - recorder->thread->paused_ticks - (clock_ticks() - pause_since_ticks);
}
