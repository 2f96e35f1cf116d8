/* Time for which a thread was not running, from a dump's nodes to the totals above them. */
#ifndef CYGPROF_ANALYSIS_OFFCPU_H
#define CYGPROF_ANALYSIS_OFFCPU_H

#include "symbolizer/analysis/calltree.h"

struct off_cpu offcpu_of_node(const struct records *records, const struct record_node *node);

/* Of the time since a thread's last hook. */
struct off_cpu offcpu_of_open_stretch(const struct dump_thread *thread, double ns);

/* Sets each node's total_off. The tree must not have been filtered yet. */
void offcpu_total(GArray *tree, const struct records *records);

#endif
