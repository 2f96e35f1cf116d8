/* A dump's sites and stacks -> the samples of each node, and the native stacks of kept calls. */
#ifndef CYGPROF_ANALYSIS_SAMPLING_H
#define CYGPROF_ANALYSIS_SAMPLING_H

#include "symbolizer/analysis/calltree.h"

/* For a tree that calltree_new() has just made of `records`. It opens binaries and unwinds. */
void sampling_read(GArray *tree, const struct records *records, struct symbols *symbols);

/* What users must know of the dump's samples. The result is the caller's. */
GPtrArray *sampling_notes(const struct records *records);

#endif
