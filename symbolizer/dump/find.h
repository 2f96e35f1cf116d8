/* Which files to read. Each function returns sorted paths that the caller owns. */
#ifndef CYGPROF_DUMP_FIND_H
#define CYGPROF_DUMP_FIND_H

#include <stdint.h>

#include "symbolizer/base/error.h"

/* Files stand for themselves and folders for their *.dump files. A file named twice comes once. */
GPtrArray *find_named(char *const *arguments, GError **error);

/* The dumps in `folder` of the run that started last, and any unreadable ones written since it began. */
GPtrArray *find_newest_run(const char *folder, GError **error);

/* The dumps of one run among the files that the shell's `pattern` matches. */
GPtrArray *find_run(const char *pattern, uint64_t run_id);

#endif
