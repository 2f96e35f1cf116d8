/* The forms of a function's name. Results are the caller's. */
#ifndef CYGPROF_SYMBOLS_NAMES_H
#define CYGPROF_SYMBOLS_NAMES_H

#include <glib.h>

#include "common/globs.h"

/* From any bytes to clean text of bounded length. The name is qualified, and has no parameters, return
 * type or compiler's suffix; the signature has them all. */
char *name_from_symbol(const char *symbol);
char *name_signature(const char *symbol);

/* As common/plumbing.h shows it. */
char *name_as_shown(const char *name);

/* Whether a pattern, or any of a list, matches the name or the name as it is shown. */
bool name_matches(struct glob pattern, const char *name);
bool name_matches_list(struct glob list, const char *name);

/* With `stand_in` in place of each list of template arguments. */
char *name_without_templates(const char *name, const char *stand_in);

/* At most `width` columns. Template arguments go first, then the leading scopes. The result is still
 * a pattern that matches the name. */
char *name_shorten(const char *name, int width);
/* The same for the name as it is shown. */
char *name_shorten_shown(const char *name, int width);

#endif
