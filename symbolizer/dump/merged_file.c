#include "symbolizer/dump/merged_file.h"

#include <fcntl.h>
#include <string.h>
#include <zlib.h>

#include "format/merged.h"
#include "symbolizer/base/files.h"
#include "symbolizer/base/scratch.h"

/* Higher levels take several times as long, and save a few percent. */
enum { LEVEL = 4 };
/* The most that deflate can achieve. */
enum { GREATEST_RATIO = 1032 };

static bool refuse_damaged(const char *path, GError **error)
{
    return error_set(error, "%s is truncated or damaged: it fails its checksum. Copy it again.", path);
}

static bool read_header(const char *path, file_fd fd, size_t file_bytes, struct merged_header *header,
                        GError **error)
{
    if (file_read_at(fd, header, sizeof *header, 0) != sizeof *header)
        return refuse_damaged(path, error);
    if (header->version > MERGED_VERSION)
        return error_set(
            error,
            "%s is a merged dump of format version %u, and this cygprof reads up to %d. Use a newer cygprof.",
            path, header->version, MERGED_VERSION);
    return (header->version && header->body_bytes && header->body_bytes <= MERGED_MOST_BODY_BYTES &&
            header->body_bytes / GREATEST_RATIO <= file_bytes && file_bytes > sizeof *header &&
            file_bytes - sizeof *header <= compressBound(header->body_bytes)) ||
           refuse_damaged(path, error);
}

GBytes *merged_file_load(const char *path, GError **error)
{
    struct stat status;
    struct merged_header header;
    g_auto(file_fd) fd = file_open(path, O_RDONLY, &status, error);
    if (fd < 0 || !read_header(path, fd, (size_t)status.st_size, &header, error))
        return NULL;
    uLong stream_bytes = (size_t)status.st_size - sizeof header, used_bytes = stream_bytes;
    uLongf body_bytes = header.body_bytes;
    g_autofree Bytef *stream = SCRATCH_NEW(Bytef, stream_bytes), *body = SCRATCH_NEW(Bytef, body_bytes);
    if (file_read_at(fd, stream, stream_bytes, sizeof header) != stream_bytes ||
        uncompress2(body, &body_bytes, stream, &used_bytes) != Z_OK || body_bytes != header.body_bytes) {
        refuse_damaged(path, error);
        return NULL;
    }
    if (used_bytes != stream_bytes) {
        error_set(error, "%s has more after its end. To join dumps, use cygprof merge, not cat.", path);
        return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&body), body_bytes);
}

GBytes *merged_file_wrap(GBytes *body, GError **error)
{
    gsize body_bytes;
    const Bytef *data = g_bytes_get_data(body, &body_bytes);
    if (body_bytes > MERGED_MOST_BODY_BYTES) {
        error_set(error,
                  "the result would hold over 2 GiB before compression. Merge fewer programs at once.");
        return NULL;
    }
    struct merged_header header = {.version = MERGED_VERSION, .body_bytes = (uint32_t)body_bytes};
    memcpy(header.magic, MERGED_MAGIC, sizeof header.magic);
    uLongf stream_bytes = compressBound(body_bytes);
    g_autofree Bytef *file = SCRATCH_NEW(Bytef, sizeof header + stream_bytes);
    if (compress2(file + sizeof header, &stream_bytes, data, body_bytes, LEVEL) != Z_OK) {
        error_set(error, "there is no memory to compress the result.");
        return NULL;
    }
    memcpy(file, &header, sizeof header);
    return g_bytes_new_take(g_steal_pointer(&file), sizeof header + stream_bytes);
}
