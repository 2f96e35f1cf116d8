/* Which waits are idle is decided in each run by itself, from the shape of its tree. A wait that is idle in
 * one run and counts in another would look like a change in the code. So a function with such a wait, and its
 * callers, are compared with no waits at all. */
#ifndef CYGPROF_DIFF_IDLENESS_H
#define CYGPROF_DIFF_IDLENESS_H

#include "symbolizer/diff/comparison.h"

/* Notes what one run decided, once its functions have their subjects. */
void idleness_add(struct comparison *comparison, const struct profile *profile);

/* After the last run. */
void idleness_settle(struct comparison *comparison);

#endif
