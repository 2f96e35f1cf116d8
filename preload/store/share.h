/* Keeps a run that starts a process for every job from filling the disk. The processes that are forked from
 * one count their dumps' bytes together. Only new dumps are refused: one that is open has its own cap. */
#ifndef CYGPROF_STORE_SHARE_H
#define CYGPROF_STORE_SHARE_H

#include "preload/base/sys.h"

/* Whether this process may make a dump at `path`. The run's first always may. Any other that may not is
 * counted, and the first such complains. */
bool share_allows(const char *path);

/* It has made one, and has lengthened that by so much. */
void share_add_dump(const char *path);
void share_add(uint64_t bytes);

/* How many have been refused since anyone last asked. */
uint64_t share_take_refusals(void);

#endif
