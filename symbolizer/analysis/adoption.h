/* Moves the work that a thread did under CYGPROF_ADOPT to the path that gave it.
 *
 * Recordings keep their adoption functions, so that they can be added and subtracted node by node. Only on
 * its way into the profile does a tree get a scaffold for each giver's path: empty nodes, which add nothing
 * to the giver's own figures. What is nested in what still follows the thread's real stack. */
#ifndef CYGPROF_ANALYSIS_ADOPTION_H
#define CYGPROF_ANALYSIS_ADOPTION_H

#include "symbolizer/analysis/recording.h"

/* Before any filter. Returns each node's real caller, for adoption_finish(); or NULL if it changed nothing.
 */
int *adoption_graft(struct profile *profile, struct recorded_thread *thread, bool is_filtered);

/* After the filters. Sets the nesting flags, and frees `hosts`. */
void adoption_finish(GArray *tree, int *hosts);

/* For a pool's spreads over ranks. */
void adoption_move_ranks(struct profile *profile, GArray *ranks);

#endif
