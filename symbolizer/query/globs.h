/* The user's patterns. Only `*` and `?` are special, so `operator[]` means itself, and spaces do not
 * count. A NULL set is one that the user did not give. */
#ifndef CYGPROF_QUERY_GLOBS_H
#define CYGPROF_QUERY_GLOBS_H

#include "symbolizer/symbols/symbols.h"

struct globs {
    char *typed; /* clean, for messages */
    GPtrArray *patterns;
    bool has_parameters;
};

/* Each list is split at its commas outside brackets. Returns NULL if `lists` is. */
struct globs *globs_new(char *const *lists);
void globs_free(struct globs *globs);

/* `text` is clean. */
bool globs_match(const struct globs *globs, const char *text);

/* A pattern may leave out leading scopes and template arguments, and may give the parameters. */
bool globs_match_function(const struct globs *globs, const struct symbol *symbol);

#endif
