/* Each function's calls, thread by thread. */
#ifndef CYGPROF_ANALYSIS_SHARES_H
#define CYGPROF_ANALYSIS_SHARES_H

#include "symbolizer/analysis/calltree.h"

/* Adds a thread's filtered tree to the shares of its functions. */
void shares_add(const struct thread *thread, const GArray *tree);

#endif
