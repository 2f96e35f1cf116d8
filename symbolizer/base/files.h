/* Opening and reading files whose names or contents are not to be trusted. */
#ifndef CYGPROF_BASE_FILES_H
#define CYGPROF_BASE_FILES_H

#include <sys/stat.h>

#include "symbolizer/base/error.h"

/* A descriptor that `g_auto(file_fd)` closes, or -1. */
typedef int file_fd;
void file_close(file_fd fd);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(file_fd, file_close, -1)

/* Refuses all but regular files: opening a pipe can block, and opening a device can act on it. */
file_fd file_open(const char *path, int flags, struct stat *status, GError **error);

/* Returns how many bytes it read, which is fewer only at the end of the file or on an error. */
size_t file_read_at(file_fd fd, void *buffer, size_t bytes, size_t offset);

/* The paths in `folder` that end in `suffix`, sorted. */
GPtrArray *file_list(const char *folder, const char *suffix, GError **error);

/* Whether `path` is a regular file whose first bytes are `magic`, which has at most 16. */
bool file_starts_with(const char *path, const char *magic);

#endif
