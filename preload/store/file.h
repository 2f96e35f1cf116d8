/* The dump as a file. It is created, mapped and lengthened with no descriptor kept, since programs close and
 * reuse them all. Functions return 0 or minus the error number. */
#ifndef CYGPROF_STORE_FILE_H
#define CYGPROF_STORE_FILE_H

#include <linux/limits.h>

#include "format/dump.h"
#include "preload/base/sys.h"

struct file {
    char *base; /* the mapping, which never moves */
    uint64_t mapped_bytes;
    uint64_t length;     /* what may be touched: it is both in the file and mapped */
    uint64_t file_bytes; /* more than that after file_stretch */

    uintptr_t lock_page;
    struct stat identity;
    char path[PATH_MAX];
};

/* Creates the file at file->path, or near it, with `header` as its first page, and maps that page over
 * `header` too. On failure `header` is private memory, with what it held. */
int file_create(struct file *file, struct dump_header *header);

/* These two are for one thread at a time. The first adds a hole, which takes no disk. It fails with EIO if
 * someone has shortened the file. */
int file_lengthen(struct file *file, uint64_t bytes);

/* Adds a long hole, into which the dump can grow when its path can no longer be reached. */
void file_stretch(struct file *file, uint64_t max_bytes);

bool file_is_truncated(const struct file *file);

/* Gets disk for these bytes, so that a full disk is an error here and not a fault later. That also takes
 * their page faults now, in the library's own time. Any threads may do this at once. */
int file_back(struct file *file, uint64_t start, uint64_t end);

/* Puts a private copy in place of the mapping's first `bytes`. */
void file_make_private(const struct file *file, uint64_t bytes);

#endif
