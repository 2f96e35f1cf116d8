/* Glob patterns, as the library's settings and the reader's filters both take them.
 *
 * Only `*` (any text) and `?` (one UTF-8 character) are special, so `operator[]` means itself. So that a name
 * can be pasted as a report shows it, `…` is any text too. Spaces, `[abi:...]` tags and a report's marks do
 * not count, in a pattern or in what it is matched with. A list of patterns is split at its commas outside
 * brackets.
 *
 * Nothing here calls libc, allocates or recurses, so all of it is async-signal-safe. */
#ifndef CYGPROF_COMMON_GLOBS_H
#define CYGPROF_COMMON_GLOBS_H

#include <stdbool.h>

/* One pattern or a list of them. It borrows part of a string, which must have a NUL at or after `end`. */
struct glob {
    const char *start, *end;
};

struct glob glob_of(const char *text);

/* Moves the first pattern of `list` to `pattern`, without the spaces around it. Returns false when none is
 * left. A list with N commas has N + 1 patterns, of which any may be empty. */
bool glob_next(struct glob *list, struct glob *pattern);

/* Whether one pattern matches all of `text`. */
bool glob_matches_text(struct glob pattern, const char *text);

/* Whether one pattern matches a function's demangled name as people type it: it may leave out leading
 * scopes, and all the template arguments. An empty pattern matches no name. */
bool glob_matches_name(struct glob pattern, const char *name);

/* Cuts `@LIBRARY` from the end of a pattern, and returns LIBRARY. Its `start` is NULL if there is none. */
struct glob glob_take_library(struct glob *pattern);

/* Writes the patterns of CYGPROF_PATCH that are for one module, without their libraries. One with no library
 * is for the program. `own` must have room for all of `list` and a NUL. */
void glob_list_for_module(struct glob list, const char *file_name, bool is_program, char *own);

/* Whether any pattern of `list` matches a function's name. */
bool glob_list_matches_name(struct glob list, const char *name);

#endif
