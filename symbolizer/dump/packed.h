/* A merged dump's file <-> its body. */
#ifndef CYGPROF_DUMP_PACKED_H
#define CYGPROF_DUMP_PACKED_H

#include "symbolizer/base/error.h"

/* Whether the file at `path` begins as a merged dump does. */
bool packed_is_at(const char *path);

GBytes *packed_load(const char *path, GError **error);

/* The bytes of the file that holds `body`. */
GBytes *packed_wrap(GBytes *body, GError **error);

#endif
