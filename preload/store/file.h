/* The dump as a file: created, mapped and grown with no descriptor kept, since programs close and reuse
 * them all. Every page is backed by disk before it is touched, so a full disk is an error here and not a
 * SIGBUS later. Functions return 0 or minus the error number, and need the lock. */
#ifndef CYGPROF_STORE_FILE_H
#define CYGPROF_STORE_FILE_H

#include <linux/limits.h>

#include "format/dump.h"
#include "preload/base/sys.h"

struct file {
    char *base; /* the mapping, which never moves */
    uint64_t mapped_bytes;
    uint64_t backed_bytes;
    uint64_t length; /* more than backed_bytes after file_stretch */
    struct stat identity;
    char path[PATH_MAX];
};

/* Creates the file at file->path, or near it, with `header` as its first page, and maps that page over
 * `header` too. On failure `header` is private memory. */
int file_create(struct file *file, struct dump_header *header, uint64_t max_bytes);
int file_grow(struct file *file, uint64_t bytes);
/* Lengthens the file with a hole, into which it can grow even when its path can no longer be opened. */
void file_stretch(struct file *file);

/* In place, so growing fails if something else has been mapped behind it. */
int file_resize_mapping(struct file *file, uint64_t bytes);
/* Puts a private copy in place of the mapping. */
void file_make_private(const struct file *file);

#endif
