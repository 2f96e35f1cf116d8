/* A server sets the title that ps shows by writing over its original arguments. Nothing tells of that, so the
 * library looks now and then, and as the program begins to wait: it may run no hook for long afterwards.
 *
 * All of this is async-signal-safe, needs no gate, and makes no system call. The dump must be the process's
 * own. */
#ifndef CYGPROF_CORE_TITLE_H
#define CYGPROF_CORE_TITLE_H

#include "preload/store/store.h"

/* How many more waits of any kind are a reason to look. Threads may miscount, which does no harm. */
extern INTERNAL int title_early_looks;

/* For a new dump. A forked child has its parent's title until it sets its own. */
void title_start(void);

/* Writes to the dump only if the title has changed. */
void title_refresh(void);

/* A process names itself early, if ever. So one that has not done so soon stops paying for the look, and so
 * does a read, which often does not wait. */
static inline void title_before_wait(bool is_meant_to_wait)
{
    int looks = __atomic_load_n(&title_early_looks, __ATOMIC_RELAXED);
    if (UNLIKELY(looks))
        __atomic_store_n(&title_early_looks, looks - 1, __ATOMIC_RELAXED);
    if (UNLIKELY(looks || (is_meant_to_wait && store_header.title[0])))
        title_refresh();
}

#endif
