/* The patterns of one option or setting, which remember whether they have ever matched, so that a misspelt
 * one can be reported. common/globs.h has their rules. A NULL set is one that the user did not give. */
#ifndef CYGPROF_QUERY_GLOBS_H
#define CYGPROF_QUERY_GLOBS_H

#include "symbolizer/symbols/symbols.h"

struct globs {
    char *typed; /* clean, for messages */
    GArray *patterns;
    bool has_parameters;
};

/* Each list is split at its commas outside brackets. Returns NULL if `lists` is. */
struct globs *globs_new(char *const *lists);
void globs_free(struct globs *globs);

/* `text` is clean. */
bool globs_match(const struct globs *globs, const char *text);

/* By its name, as it is or as it is shown, or by an alias. A pattern may leave out leading scopes and
 * template arguments, and may give the parameters. */
bool globs_match_function(const struct globs *globs, const struct symbol *symbol);

/* By this one form of a function's name. `globs` may be NULL. */
bool globs_match_just(const struct globs *globs, const char *name);

/* The patterns that have matched nothing so far, as a list that is the caller's; or NULL. */
char *globs_unmatched(const struct globs *globs);

#endif
