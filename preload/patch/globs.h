/* Matches function names as people type them, as the report's filters do: only `*` and `?` are special,
 * spaces do not count, and a pattern may leave out leading scopes and template arguments. */
#ifndef CYGPROF_PATCH_GLOBS_H
#define CYGPROF_PATCH_GLOBS_H

#include <stdbool.h>

/* Whether any pattern of `list`, which is split at commas outside brackets, matches `name`. */
bool globs_match(const char *list, const char *name);

/* Whether the one pattern that ends at `end` matches all of `name`. */
bool globs_match_one(const char *pattern, const char *end, const char *name);

#endif
