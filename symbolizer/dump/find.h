/* Which files to read. Each function returns sorted paths that the caller owns. */
#ifndef CYGPROF_DUMP_FIND_H
#define CYGPROF_DUMP_FIND_H

#include <stdint.h>

#include "symbolizer/base/error.h"

/* The dumps in `folder` whose processes are running; those of one run, unless `run_id` is 0. */
GPtrArray *find_running(const char *folder, uint64_t run_id);

/* Files stand for themselves, folders for their *.dump files, and pids for their dumps. A file named twice
 * comes once. */
GPtrArray *find_named(char *const *arguments, GError **error);

/* The dumps in `folder` of the run that started last, and any unreadable ones written since it began. Merged
 * dumps are of no run: the newest stands in if there is nothing else. */
GPtrArray *find_newest_run(const char *folder, GError **error);

/* The dumps of one run among the files that the shell's `pattern` matches. */
GPtrArray *find_run(const char *pattern, uint64_t run_id);

/* What a command's operands name, or with none, the newest run in this folder. */
GPtrArray *find_dumps(char *const *operands, GError **error);

bool find_is_same_file(const char *path, const char *other);
/* Takes the file at `path` out of `paths`, by whatever name. Returns whether it was there. */
bool find_leave_out(GPtrArray *paths, const char *path);

/* Checks the values of --symbols, which may be NULL. */
bool find_check_folders(char *const *folders, GError **error);

#endif
