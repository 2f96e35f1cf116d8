/* Keeps what the spread over threads needs of a thread whose tree passes to another. */
#ifndef CYGPROF_CORE_SPREAD_H
#define CYGPROF_CORE_SPREAD_H

#include "preload/recorder/recorder.h"

/* Adds the last tenant's total for each edge, its signal handlers' included, to the edge's spread. It takes
 * time by what that tenant did, not by the size of the tree.  */
void spread_settle(struct recorder *recorder);

#endif
