/* Folds C++ plumbing, which common/plumbing.h recognises, into the user's own functions.
 *
 * Plumbing is hidden as by --hide, so its time is its caller's. A stand-in is hidden only if it passes its
 * calls on to a callable that is a function in its own right. Otherwise the callable is inlined in it, and it
 * takes the callable's name. */
#ifndef CYGPROF_QUERY_PLUMBING_H
#define CYGPROF_QUERY_PLUMBING_H

#include "symbolizer/query/query.h"

/* Adds to the marks that a new function has from the user's globs. */
void plumbing_mark(const struct query *query, struct function *function);

/* Decides what only a tree can tell, before it is filtered. Returns whether it has anything to fold. */
bool plumbing_prepare(const struct tree *tree);

/* Gives the functions of a finished profile the names that people are shown. */
void plumbing_rename(const struct profile *profile);

#endif
