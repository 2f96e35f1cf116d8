/* Where a run has many processes, the budget retires whole pages of code (see code/resting.h). A page goes if
 * a function on it has been retired, and none must stay: a loop, a handler, one that a loop has yet to call,
 * one whose calls are long, or one that the user keeps. */
#ifndef CYGPROF_BUDGET_CROWD_H
#define CYGPROF_BUDGET_CROWD_H

#include "preload/features/budget/ledger.h"

/* A process of the run has begun, or ended. */
void crowd_count(struct ledger *book, int change);

/* This function has been found to be a loop. */
void crowd_note_loop(struct ledger *book, struct function *function, uint32_t index);

/* Looks for pages that can rest, for so long at most. Returns whether there are more to look at. */
bool crowd_sweep(struct ledger *book, uint64_t most_ticks);

/* Retires a function on a resting page in the ledger too, so that spells estimate its calls since the page
 * began to rest. */
void crowd_adopt(struct ledger *book, struct function *function);

/* Has the function's pages woken for good. */
void crowd_wake(struct ledger *book, struct function *function);

#endif
