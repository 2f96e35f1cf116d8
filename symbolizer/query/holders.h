/* A lock's holder is recorded as the innermost call that was open for most of the hold, which in C++ is often
 * one deep inside std::sort or a container. People want the function of their own that ran it. */
#ifndef CYGPROF_QUERY_HOLDERS_H
#define CYGPROF_QUERY_HOLDERS_H

#include "symbolizer/model/profile.h"

/* In a finished profile with the names that are shown, puts that function in each such holder's place. A
 * holder that several functions run for long keeps its own name. */
void holders_blame_callers(const struct profile *profile);

#endif
