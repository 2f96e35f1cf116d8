/* Copies a dump that is being written, each thread at one instant.
 *
 * It copies one thread's extents, and accepts the copy if the thread's `last_ticks` is the same before and
 * after. If the thread is too busy for that, it puts the thread's offset in the control's `hold`, raises the
 * epoch, and tries again. The thread then waits in its next hook until `hold` changes, for DUMP_HOLD_LIMIT_MS
 * at most. The shared extents are copied last, so that they hold every function that the nodes name. */
#ifndef CYGPROF_DUMP_LIVE_H
#define CYGPROF_DUMP_LIVE_H

#include "symbolizer/base/files.h"
#include "symbolizer/dump/image.h"

/* Fills an empty image. Threads that start during the copy are left out. */
bool live_copy(struct image *image, file_fd fd, const GArray *chunks, GError **error);

/* The present reading of an `enum dump_clock`. */
uint64_t live_clock_ticks(uint32_t clock);

#endif
