/* Estimates how much of the measured time is the hooks' own, from the cost of a call that each process
 * measured for itself. Nothing is subtracted: that would not repair the times, as hooks also slow the code
 * around them. */
#ifndef CYGPROF_ANALYSIS_COST_H
#define CYGPROF_ANALYSIS_COST_H

#include "symbolizer/analysis/calltree.h"

/* Sets each node's overhead_ns. The tree must not have been filtered yet. */
void cost_apportion(GArray *tree, const struct records *records);

void cost_add_process(struct cost *cost, const struct records *records);
void cost_merge(struct cost *into, const struct cost *from);

/* The library's part of the CPU time, below 1; NAN if it is not known. */
double cost_share(const struct cost *cost);

#endif
