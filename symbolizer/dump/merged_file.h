/* A merged dump's file <-> its body. */
#ifndef CYGPROF_DUMP_MERGED_FILE_H
#define CYGPROF_DUMP_MERGED_FILE_H

#include "symbolizer/base/error.h"

/* Whether the file at `path` begins as a merged dump does. */
bool merged_file_is_at(const char *path);

GBytes *merged_file_load(const char *path, GError **error);

/* The bytes of the file that holds `body`. */
GBytes *merged_file_wrap(GBytes *body, GError **error);

#endif
