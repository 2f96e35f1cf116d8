/* A merged dump: recordings, with the names and source lines of their functions. */
#ifndef CYGPROF_LOAD_MERGED_H
#define CYGPROF_LOAD_MERGED_H

#include "symbolizer/load/recording.h"

/* The body has the recordings, which are detached, and the catalog's functions and notes. It must have a
 * list of `sample_notes`. */
GBytes *merged_pack(const struct catalog *catalog, const GArray *recordings);
/* Returns the recordings, and adds the rest to the catalog. `path` is for messages. */
GArray *merged_unpack(const struct catalog *catalog, const char *path, GBytes *body, GError **error);

#endif
