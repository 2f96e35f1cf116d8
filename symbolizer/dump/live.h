/* Copies a dump that is being written, each thread at one instant, by the protocol in docs/format.md. */
#ifndef CYGPROF_DUMP_LIVE_H
#define CYGPROF_DUMP_LIVE_H

#include "symbolizer/base/files.h"
#include "symbolizer/dump/image.h"

/* Fills an empty image. Threads that start during the copy are left out. */
bool live_copy(struct image *image, file_fd fd, const GArray *chunks, GError **error);

/* The present reading of an `enum dump_clock`. */
uint64_t live_clock_ticks(uint32_t clock);

#endif
