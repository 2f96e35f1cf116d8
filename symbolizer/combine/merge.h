/* Files -> the recordings of one merged dump. Since merging is associative, many files are shared out among
 * child processes, whose results are merged in turn. */
#ifndef CYGPROF_COMBINE_MERGE_H
#define CYGPROF_COMBINE_MERGE_H

#include "symbolizer/load/recording.h"

/* Fails if any file is bad, and names those. The catalog must be empty. */
GArray *merge_files(const struct catalog *catalog, const GPtrArray *paths, GError **error);

#endif
