/* Gives each sample to the retired functions that were running: see format/estimates.h. The stack is unwound
 * on the spot, so that none of it goes into the dump. These need modules_lock. */
#ifndef CYGPROF_BUDGET_PATHS_H
#define CYGPROF_BUDGET_PATHS_H

#include "format/estimates.h"
#include "preload/recorder/feature.h"

/* The process has a new dump. */
void paths_start(void);

/* Takes any clear, and if `has_budget`, the sample. */
void paths_take(const struct tick *tick, bool has_budget);

/* Adds a record to the list of estimates. Returns 0 if there is no room. */
dump_ref paths_add_record(struct dump_annex *record, size_t bytes);

#endif
