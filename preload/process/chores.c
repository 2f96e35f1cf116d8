#include "preload/process/chores.h"

#include "preload/patch/budget.h"
#include "preload/process/process.h"
#include "preload/process/settings.h"
#include "preload/process/trial.h"

enum { SHORTEST_WAIT_NS = 1000000, LONGEST_WAIT_NS = 1000000000 };

void chores_do(struct recorder *recorder)
{
    lock_take();
    if (!store_header.call_cost_q8)
        trial_measure_hooks();
    uint64_t now = clock_ticks();
    /* A quarter of the process's age, so that what a kill leaves in the header is never far behind. */
    uint64_t wait_ticks =
        least(greatest((now - store_header.start_ticks) / 4, clock_ticks_in(SHORTEST_WAIT_NS)),
              clock_ticks_in(LONGEST_WAIT_NS));
    if (now - store_header.cpu_at_ticks >= wait_ticks / 2)
        process_note_clocks();
    uint64_t due_ticks = settings.budget_ppm ? budget_review(recorder) : now + wait_ticks;
    /* The pause that this is will be taken off the thread's clock. */
    recorder->due_ticks = due_ticks - recorder->thread->paused_ticks - (now - pause_since_ticks);
}
