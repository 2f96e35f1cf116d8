/* A merged dump's file <-> its body. */
#ifndef CYGPROF_DUMP_MERGED_FILE_H
#define CYGPROF_DUMP_MERGED_FILE_H

#include "format/merged.h"
#include "symbolizer/base/error.h"
#include "symbolizer/base/files.h"

/* Whether the file at `path` begins as a merged dump does. */
#define merged_file_is_at(path) file_starts_with(path, MERGED_MAGIC)

GBytes *merged_file_load(const char *path, GError **error);

/* The bytes of the file that holds `body`. */
GBytes *merged_file_wrap(GBytes *body, GError **error);

#endif
