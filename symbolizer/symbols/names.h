/* The forms of a function's name. Results are the caller's. */
#ifndef CYGPROF_SYMBOLS_NAMES_H
#define CYGPROF_SYMBOLS_NAMES_H

#include <glib.h>

/* From any bytes to clean text of bounded length. The name is qualified, and has no parameters, return
 * type or compiler's suffix; the signature has them all. */
char *name_from_symbol(const char *symbol);
char *name_signature(const char *symbol);

/* With `stand_in` in place of each list of template arguments. */
char *name_without_templates(const char *name, const char *stand_in);

/* At most `width` columns. Template arguments go first, then the leading scopes. */
char *name_shorten(const char *name, int width);

#endif
