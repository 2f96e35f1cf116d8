/* Files -> the recordings of one merged dump. Since merging is associative, many files are shared out among
 * child processes, whose results are merged in turn. */
#ifndef CYGPROF_ANALYSIS_GATHER_H
#define CYGPROF_ANALYSIS_GATHER_H

#include "symbolizer/analysis/recording.h"

/* Fails if any file is bad, and names those. The catalog must be empty. */
GArray *gather_files(const struct catalog *catalog, const GPtrArray *paths, GError **error);

#endif
