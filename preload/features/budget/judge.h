/* Decides which functions a budget cannot afford.
 *
 * The run has an account. The program's CPU time pays the budget's share into it, less the library's other
 * work, and the hooks draw on it. When it is overdrawn, functions are retired until the rest of the window's
 * would have cost two thirds of what came in. The shortest go first, so that the outer ones stay. */
#ifndef CYGPROF_BUDGET_JUDGE_H
#define CYGPROF_BUDGET_JUDGE_H

#include "preload/features/budget/ledger.h"

/* A stretch of one thread's time. */
struct bill {
    uint64_t cpu_ticks;
    uint64_t cost_ticks;  /* of the hooks that could be retired, as judge_charge was told */
    uint64_t fixed_ticks; /* of the other hooks, and of all other work of the library */
};

/* Adds a function's calls to the window. */
void judge_charge(struct ledger *book, uint32_t index, uint64_t calls, uint64_t ticks, uint64_t cost_ticks,
                  bool is_outer);

/* Books the stretch, and judges if that is due. Returns whether the account is in good standing. */
bool judge_settle(struct ledger *book, const struct bill *bill);

/* What one timed call costs, times 256. */
uint64_t judge_call_cost_q8(const struct ledger *book);

#endif
