#include "preload/core/periodic.h"

#include "preload/core/process.h"
#include "preload/core/threads.h"
#include "preload/core/title.h"
#include "preload/recorder/feature.h"

void periodic_do(struct recorder *recorder)
{
    critical_begin();
    if (process_clocks_are_stale())
        process_note_clocks();
    if (!recorder->outer)
        threads_refresh_own_name(recorder);
    title_refresh();
    FEATURES_TELL(periodic);
    /* What the features want of a node may have changed. */
    __builtin_memset(recorder->dull, 0, sizeof recorder->dull);
    recorder->periodic_ticks =
        pause_since_ticks - recorder->thread->paused_ticks + process_clocks_wait_ticks();
}
