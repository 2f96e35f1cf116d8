/* The counts of CYGPROF_EVENTS, from a dump's nodes to the totals above them. */
#ifndef CYGPROF_ANALYSIS_COUNTING_H
#define CYGPROF_ANALYSIS_COUNTING_H

#include "symbolizer/analysis/calltree.h"

/* With no totals yet. NULL if the process counted no events; else the caller's. */
struct event_counts *counting_of_node(const struct records *records, const struct record_node *node);

/* Sets each node's totals. The tree must not have been filtered yet. */
void counting_total(GArray *tree);

/* What users must know of the dump's counts. The result is the caller's. */
GPtrArray *counting_notes(const struct records *records);

#endif
