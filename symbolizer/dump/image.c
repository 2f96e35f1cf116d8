#include "symbolizer/dump/image.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "format/merged.h"
#include "symbolizer/base/files.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/dump/chunks.h"
#include "symbolizer/dump/live.h"

static bool starts_with(const void *bytes, size_t size, const char *prefix)
{
    return size >= strlen(prefix) && memcmp(bytes, prefix, strlen(prefix)) == 0;
}

static bool refuse_foreign(const char *path, const void *bytes, size_t size, GError **error)
{
    if (size == 0)
        return error_set(error, "%s is empty, not a cygprof dump.", path);
    if (starts_with(bytes, size, MERGED_MAGIC))
        return error_set(error, "%s is a merged dump, which no process writes. Name the process's own.",
                         path);
    if (starts_with(bytes, size, ELFMAG) || starts_with(bytes, size, "#!"))
        return error_set(error, "%s is a program, not a cygprof dump. To profile it: cygprof run -- %s%s",
                         path, strchr(path, '/') ? "" : "./", path);
    const char *kind = starts_with(bytes, size, "PERFILE") ? "It is perf's data: try perf report"
                       : starts_with(bytes, size, "gmon")  ? "It is gprof's data: try gprof"
                       : starts_with(bytes, size, "\x1f\x8b")
                           ? "It is compressed: gunzip it first"
                           : "A run leaves one as cygprof.PROGRAM.PID.dump";
    return error_set(error, "%s is not a cygprof dump. %s.", path, kind);
}

bool image_check_header(const char *path, const void *bytes, size_t size, GError **error)
{
    const struct dump_header *header = bytes;
    if (!starts_with(bytes, size, DUMP_MAGIC))
        return refuse_foreign(path, bytes, size, error);
    if (size < sizeof *header)
        return error_set(error, "%s is truncated: it ends within its header. Copy it again.", path);
    if (header->version > DUMP_VERSION)
        return error_set(error,
                         "%s has format version %u, and this cygprof reads up to %d. Use a newer cygprof.",
                         path, header->version, DUMP_VERSION);
    if (header->version == 0 || header->used_bytes < sizeof *header || header->ns_per_tick_q32 == 0)
        return error_set(error, "%s is damaged: its header is not valid.", path);
    return true;
}

static bool is_locked(file_fd fd)
{
    if (flock(fd, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock(fd, LOCK_UN);
    return false;
}

static bool read_header(const char *path, file_fd fd, struct dump_header *header, GError **error)
{
    return image_check_header(path, header, file_read_at(fd, header, sizeof *header, 0), error);
}

bool image_peek(const char *path, struct dump_header *header, bool *running, GError **error)
{
    struct stat status;
    g_auto(file_fd) fd = file_open(path, O_RDONLY, &status, error);
    if (fd < 0)
        return false;
    if (running)
        *running = is_locked(fd);
    return read_header(path, fd, header, error);
}

bool image_grow(struct image *image, size_t bytes, GError **error)
{
    void *larger = image->mapped_bytes ? mremap(image->bytes, image->mapped_bytes, bytes, MREMAP_MAYMOVE)
                                       : mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (larger == MAP_FAILED)
        return error_set(error, "%s: there is no memory for its %zu bytes.", image->path, bytes);
    /* One byte between two chunks of a trace would take a whole huge page. */
    (void)madvise(larger, bytes, MADV_NOHUGEPAGE);
    image->bytes = larger;
    image->mapped_bytes = bytes;
    return true;
}

static bool copy_finished(struct image *image, file_fd fd, const GArray *chunks, size_t bytes, GError **error)
{
    if (!image_grow(image, bytes, error))
        return false;
    /* Far cheaper than a fault for each page. */
    if (chunks->len == 0)
        (void)madvise(image->bytes, bytes, MADV_POPULATE_WRITE);
    image->size = chunks_read_around(chunks, fd, image->bytes, bytes, 0);
    return true;
}

static struct image *load(const char *path, file_fd fd, bool is_glance, GError **error)
{
    struct stat status = {0};
    g_autoptr(image_t) image = image_from_memory(path, NULL, 0);
    image->is_glance = is_glance;
    image->running = is_locked(fd);
    struct dump_header header;
    if (!read_header(path, fd, &header, error))
        return NULL;
    /* A writer may have grown the file and ended since it was opened. */
    (void)fstat(fd, &status);
    g_autoptr(GArray) chunks = chunks_find(fd, &header, NULL);
    size_t bytes =
        MIN(image_may_be_copy(image, &header) ? DUMP_MAX_BYTES : header.used_bytes, (size_t)status.st_size);
    bool copied =
        image->running ? live_copy(image, fd, chunks, error) : copy_finished(image, fd, chunks, bytes, error);
    return copied ? g_steal_pointer(&image) : NULL;
}

struct image *image_load(const char *path, GError **error)
{
    struct stat status;
    g_auto(file_fd) fd = file_open(path, O_RDONLY, &status, error);
    return fd < 0 ? NULL : load(path, fd, false, error);
}

struct image *image_glance(const char *path, file_fd fd, GError **error)
{
    return load(path, fd, true, error);
}

struct image *image_from_memory(const char *path, const void *bytes, size_t size)
{
    struct image *image = SCRATCH_NEW(struct image, 1);
    image->path = g_strdup(path);
    image->bytes = g_memdup2(bytes, size);
    image->size = size;
    image->copied_ticks = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return image;
}

void image_free(struct image *image)
{
    g_hash_table_unref(image->copied_ticks);
    if (image->mapped_bytes)
        munmap(image->bytes, image->mapped_bytes);
    else
        g_free(image->bytes);
    g_free(image->path);
    g_free(image);
}

bool image_stamp_end(const char *path, bool has_exited, GError **error)
{
    struct stat status;
    struct dump_header header;
    g_auto(file_fd) fd = file_open(path, O_RDWR | O_NOFOLLOW, &status, error);
    if (fd < 0 || !read_header(path, fd, &header, error))
        return false;
    if (header.end_ticks || is_locked(fd))
        return true;
    uint64_t now = live_clock_ticks(header.clock);
    uint32_t state = has_exited ? DUMP_STATE_EXITED : header.state;
    return (pwrite(fd, &now, sizeof now, offsetof(struct dump_header, end_ticks)) == sizeof now &&
            pwrite(fd, &state, sizeof state, offsetof(struct dump_header, state)) == sizeof state) ||
           error_set(error, "%s: %s.", path, g_strerror(errno));
}
