/* A dump's bytes, copied into private memory so that nothing changes once it has been checked.
 * Nothing past the header is checked here: that is dump/records.h. A trace is left out: dump/chunks.h. */
#ifndef CYGPROF_DUMP_IMAGE_H
#define CYGPROF_DUMP_IMAGE_H

#include "format/dump.h"
#include "symbolizer/base/files.h"

struct image {
    char *path;
    uint8_t *bytes;
    size_t size;
    size_t mapped_bytes; /* 0 if `bytes` are on the heap */
    bool running;
    uint64_t now_ticks;        /* if running: the process's clock after the copy */
    GHashTable *copied_ticks;  /* if running: dump_ref of a thread -> that clock as the thread was copied */
    unsigned unsteady_threads; /* copied while they changed */
    bool is_glance;
};

struct image *image_load(const char *path, GError **error);
/* Holds no thread and copies each once, so a busy one's figures may be as far apart as the copy takes. */
struct image *image_glance(const char *path, file_fd fd, GError **error);
struct image *image_from_memory(const char *path, const void *bytes, size_t size);
/* For the image of a file. The new bytes are zeros, which take no memory until they are written. */
bool image_grow(struct image *image, size_t bytes, GError **error);
void image_free(struct image *image);
typedef struct image image_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(image_t, image_free)

/* Reads the header alone. `running` may be NULL. */
bool image_peek(const char *path, struct dump_header *header, bool *running, GError **error);

/* Whether `bytes` open with the header of a dump that this version reads. If not, says what they are. */
bool image_check_header(const char *path, const void *bytes, size_t size, GError **error);

/* Records that the process ended just now, unless it did so itself or still has the dump. `has_exited`
 * says that no signal ended it: the library cannot see an exit that goes straight to the kernel. */
bool image_stamp_end(const char *path, bool has_exited, GError **error);

/* `cp` of a dump that is being written looks just like the dump of a process that was killed. It reads the
 * header first, so its later pages may refer to records that lie beyond `used_bytes`, or that were still
 * zeros when their own page was read. In such an image the reader follows references past `used_bytes`, and
 * leaves out a record that is not valid instead of refusing the file. */
static inline bool image_may_be_copy(const struct image *image, const struct dump_header *header)
{
    return !image->running && header->state == DUMP_STATE_OPEN && !header->end_ticks;
}

#endif
