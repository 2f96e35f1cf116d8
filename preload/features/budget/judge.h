/* Decides which functions a budget cannot afford.
 *
 * The run has an account. The program's CPU time pays the budget's share into it, less the library's other
 * work, and the hooks draw on it. When it is overdrawn, functions are retired until the rest of the window's
 * would have cost two thirds of what came in. The shortest go first, so that the outer ones stay. */
#ifndef CYGPROF_BUDGET_JUDGE_H
#define CYGPROF_BUDGET_JUDGE_H

#include "preload/features/budget/ledger.h"

enum {
    /* A function that runs this long, or has never ended, is a loop. What a loop calls are its handlers,
       which stay timed unless they are shorter than the next. */
    JUDGE_LOOP_NS = 50000000,
    JUDGE_HANDLER_NS = 1000,
    /* A function that takes this long is worth a page of its own. */
    JUDGE_LONG_NS = 20000,
};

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

/* The pid of this process once it has retired a function. */
extern INTERNAL uint32_t judge_decider;

void judge_retire(struct ledger *book, uint32_t index);

bool judge_is_loop(const struct ledger *book, uint32_t index);
void judge_note_handler(struct ledger *book, uint32_t index, uint32_t loop);

/* What one timed call costs, times 256. */
uint64_t judge_call_cost_q8(const struct ledger *book);

#endif
