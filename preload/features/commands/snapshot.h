/* Copies this process's dump to a file, as the reader copies a live one: see symbolizer/dump/live.h. */
#ifndef CYGPROF_COMMANDS_SNAPSHOT_H
#define CYGPROF_COMMANDS_SNAPSHOT_H

#include "preload/recorder/recorder.h"

/* Needs an open dump. Other threads run on meanwhile. `own` is the calling thread's recorder, or NULL.
 * Returns false, having complained and left `path` as it was, if it fails. */
bool snapshot_write(const char *path, const struct recorder *own);

#endif
