/* A merged dump: recordings, with the names and source lines of their functions.
 *
 * Its body is a table (see packing.h), and a column may hold a further table for each row. merged.c and
 * stored_tree.c list every column.
 *
 *     notes, settings, categories, modules, functions
 *     recordings -- processes -- pauses
 *                +- counters, retirements, ranks
 *                +- threads -- spreads
 *                           +- nodes -- kept calls, samples, events, waits, tails, windows, frames
 *
 * The nodes are the reader's: they are in nanoseconds, with the trees of signal handlers, the time of open
 * calls and the sampled paths added in. A function is stored as its row in `functions`, counted from 1. A
 * histogram's slot is the top 20 bits of the duration as a double. */
#ifndef CYGPROF_LOAD_MERGED_H
#define CYGPROF_LOAD_MERGED_H

#include "symbolizer/load/recording.h"

/* The body has the recordings, which are detached, and the catalog's functions and notes. It must have a
 * list of `sample_notes`. */
GBytes *merged_pack(const struct catalog *catalog, const GArray *recordings);
/* Returns the recordings, and adds the rest to the catalog. `path` is for messages. */
GArray *merged_unpack(const struct catalog *catalog, const char *path, GBytes *body, GError **error);

#endif
