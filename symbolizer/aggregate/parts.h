/* What the files of aggregate/ share. */
#ifndef CYGPROF_AGGREGATE_PARTS_H
#define CYGPROF_AGGREGATE_PARTS_H

#include "symbolizer/load/recording.h"
#include "symbolizer/query/query.h"

/* thread.c: filters a thread's tree, adds it to the profile, and frees it. The recording's processes must be
 * the profile's latest. Returns the spreads of the thread's edges, which are the caller's. */
GArray *aggregate_thread(struct profile *profile, const struct query *query,
                         const struct recording *recording, struct recorded_thread *recorded);

/* frames.c. The first comes before the filters, and takes the nodes of frames and GPU zones. The second comes
 * after them, and adds the worst frames with what ran in them. */
void aggregate_frames(struct profile *profile, const struct tree *tree);
void aggregate_frames_as_calls(struct profile *profile, const struct tree *tree);

/* estimates.c. The first comes before the filters, and takes the nodes of spells. The second gives the edges
 * their estimated calls, before they are added to their functions. The third then completes every row. */
void aggregate_spells(struct profile *profile, const struct query *query, struct tree *tree);
void aggregate_count_estimates(struct profile *profile, const struct query *query);
void aggregate_settle_estimates(struct profile *profile);

/* notes.c: warnings about the finished profile. */
void aggregate_note_unmatched(struct profile *profile, const struct query *query);
void aggregate_note_figures(struct profile *profile, bool is_torn);
/* That a budget was not held goes before all other warnings. */
void aggregate_note_budget(struct profile *profile);
void aggregate_note_aliases(struct profile *profile, const struct query *query);

/* Raises each total that is below its self time, and warns if that is by much. */
void aggregate_cover_self_times(struct profile *profile);

/* notes.c: says how many spans were never ended. */
void aggregate_note_spans(struct profile *profile, const struct query *query);

/* tags.c: takes the durations by tag out of a thread's tree, before any filter. */
void aggregate_tags(struct profile *profile, struct tree *tree);
void aggregate_mark_pooled_tags(struct profile *profile);

/* idle.c: sets the idle time of every path, edge and function. */
#define IDLE_SETTING "CYGPROF_IDLE="
void aggregate_find_idle(struct profile *profile, const struct query *query);
/* The same, but each path's waits are idle if they are in `history`, a finished profile of the same symbols.
 */
void aggregate_copy_idle(struct profile *profile, struct profile *history);

#endif
