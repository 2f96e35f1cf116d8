/* Where a ledger lies. A forked child simply keeps its parent's. For programs that are started by exec, each
 * process of a run under a budget holds a System V segment, even a shell, and names it in the environment.
 * The kernel frees that when the last of them ends, however it ends. Where there can be none, a program
 * learns alone with its forks. */
#ifndef CYGPROF_BUDGET_LEDGER_MEMORY_H
#define CYGPROF_BUDGET_LEDGER_MEMORY_H

#include "preload/features/budget/ledger.h"

/* Only for a constructor: see launch_export_run. */
void ledger_memory_export(void);

/* The run's ledger, the first time and if that has this budget; else a new one. NULL if there is no memory.
 */
struct ledger *ledger_memory_take(uint32_t budget_ppm);

#endif
