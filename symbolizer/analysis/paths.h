/* What the call tree needs for work that was handed over: each path's spread over threads, and its weight. */
#ifndef CYGPROF_ANALYSIS_PATHS_H
#define CYGPROF_ANALYSIS_PATHS_H

#include "symbolizer/analysis/recording.h"

/* For a thread whose tree is in the profile's paths. `spreads` are those of its edges, or NULL if unknown. */
void paths_add_spreads(struct profile *profile, const struct recorded_thread *thread, const GArray *spreads);

/* By each path's id, the time of all that the tree has at and below it; the caller's. That is its total, but
 * for work that was adopted. */
double *paths_weights_ns(const struct profile *profile);

#endif
