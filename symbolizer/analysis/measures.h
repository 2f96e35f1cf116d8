/* The nodes that measure frames and GPU zones, on their way from a dump, through a thread's call tree, to the
 * profile. In the tree they are added and subtracted like calls. */
#ifndef CYGPROF_ANALYSIS_MEASURES_H
#define CYGPROF_ANALYSIS_MEASURES_H

#include "symbolizer/analysis/calltree.h"

/* What a node has beyond its figures. `functions` is as for calltree_new(). */
void measures_read(struct call_node *node, const struct records *records, const struct record_node *record,
                   struct function *const *functions);

/* For a pool, which lists the first process of `from` at `first_process`, and no more than `most`. */
void measures_pool(struct call_node *into, const struct call_node *from, unsigned first_process,
                   unsigned most);
void measures_subtract(struct call_node *later, const struct call_node *earlier);
/* The process's start moves to `before_ns`. */
void measures_move_start(struct call_node *node, double before_ns);

/* Before the filters. The tree's recording has the profile's last `process_count` processes. */
void measures_add(struct profile *profile, const GArray *tree, unsigned process_count);

/* After them: drops these nodes, so that nothing takes them for calls. */
void measures_drop(GArray *tree);
/* Then this adds the worst frames, and what ran in frames. */
void measures_add_as_calls(struct profile *profile, const struct process *process, const GArray *tree);

#endif
