/* Finds out what a thread did between two hooks, and tells the tree, the trail and the features. */
#ifndef CYGPROF_RECORDER_GAPS_H
#define CYGPROF_RECORDER_GAPS_H

#include "preload/recorder/feature.h"

/* The thread's clock has just moved on by `ticks`, which were `running`'s. That may be the floor. This may
 * add to them. */
void gaps_look_back(struct recorder *recorder, const struct shadow_frame *running, uint64_t ticks);

/* Tells the features of the recorder's `untold_ticks`, as one gap. */
void gaps_tell_of_waits(struct recorder *recorder);

/* Adds a gap's time off the CPU to its node. */
void gaps_add_off_cpu(struct recorder *recorder, struct dump_node *node, const struct gap *gap);

/* Returns NULL if there is no room. */
struct dump_wait *gaps_wait_for(struct tree *tree, struct dump_node *node, dump_ref subject);

static inline void gaps_count_wait(struct dump_wait *wait, uint64_t ticks)
{
    if (!wait)
        return;
    wait->count++;
    wait->ticks += ticks;
    wait->max_ticks = greatest(wait->max_ticks, ticks);
}

#endif
