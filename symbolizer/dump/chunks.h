/* The chunks of a trace. They may be nearly all of a dump, so they stay in the file: an image has zeros in
 * their place, and they are read one at a time. */
#ifndef CYGPROF_DUMP_CHUNKS_H
#define CYGPROF_DUMP_CHUNKS_H

#include "format/capture.h"
#include "symbolizer/base/files.h"

struct chunk {
    dump_ref ref;
    uint32_t bytes, count, clears;
    uint64_t first_ticks;
};

/* By rising offset; none overlaps another. If the list is damaged it ends there, and `*whole` is false.
 * `whole` may be NULL. */
GArray *chunks_find(file_fd fd, const struct dump_header *header, bool *whole);

/* Like file_read_at(), into `image + offset`, but leaves the chunks' places untouched. */
size_t chunks_read_around(const GArray *chunks, file_fd fd, uint8_t *image, size_t bytes, size_t offset);

/* Fills `calls` with the chunk's struct dump_trace_call. Returns false if the chunk has been used again
 * since it was found. */
bool chunks_read(const struct chunk *chunk, file_fd fd, GArray *calls);

#endif
