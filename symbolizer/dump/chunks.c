#include "symbolizer/dump/chunks.h"

#include "symbolizer/base/arrays.h"
#include "symbolizer/base/numbers.h"

static int by_ref(const void *a, const void *b)
{
    return NUMBER_ORDER(((const struct chunk *)a)->ref, ((const struct chunk *)b)->ref);
}

GArray *chunks_find(file_fd fd, const struct dump_header *header, bool *whole)
{
    GArray *chunks = ARRAY_NEW(chunk, NULL);
    struct stat status;
    uint64_t end = fstat(fd, &status) == 0 ? MIN((uint64_t)status.st_size, DUMP_MAX_BYTES) : 0;
    dump_ref ref = header->traces;
    for (struct dump_trace raw; ref >= DUMP_HEADER_BYTES; end = ref, ref = raw.older) {
        if (file_read_at(fd, &raw, sizeof raw, ref) != sizeof raw)
            break;
        uint64_t bytes = sizeof raw + (uint64_t)raw.capacity * sizeof *raw.calls;
        if (ref + bytes > end || raw.count > raw.capacity)
            break;
        struct chunk chunk = {ref, (uint32_t)bytes, raw.count, raw.clears, raw.first_ticks};
        g_array_append_val(chunks, chunk);
    }
    if (whole)
        *whole = ref == 0;
    g_array_sort(chunks, by_ref);
    return chunks;
}

static unsigned first_ending_after(const GArray *chunks, size_t offset)
{
    unsigned low = 0, high = chunks->len;
    while (low < high) {
        unsigned middle = low + (high - low) / 2;
        const struct chunk *chunk = &g_array_index(chunks, struct chunk, middle);
        if (chunk->ref + chunk->bytes > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

size_t chunks_read_around(const GArray *chunks, file_fd fd, uint8_t *image, size_t bytes, size_t offset)
{
    size_t at = offset, end = offset + bytes;
    for (unsigned i = first_ending_after(chunks, offset); at < end; i++) {
        const struct chunk *chunk = i < chunks->len ? &g_array_index(chunks, struct chunk, i) : NULL;
        size_t wanted = number_less(chunk ? MIN(chunk->ref, end) : end, at);
        size_t got = file_read_at(fd, image + at, wanted, at);
        if (got < wanted)
            return at + got - offset;
        at = chunk ? chunk->ref + chunk->bytes : end;
    }
    return bytes;
}

bool chunks_read(const struct chunk *chunk, file_fd fd, GArray *calls)
{
    struct dump_trace after;
    size_t bytes = chunk->count * sizeof(struct dump_trace_call);
    g_array_set_size(calls, chunk->count);
    return file_read_at(fd, calls->data, bytes, chunk->ref + sizeof after) == bytes &&
           file_read_at(fd, &after, sizeof after, chunk->ref) == sizeof after &&
           after.first_ticks == chunk->first_ticks && after.count >= chunk->count;
}
