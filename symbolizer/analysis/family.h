/* The links from each path of a profile down to its callees, in order of first call. */
#ifndef CYGPROF_ANALYSIS_FAMILY_H
#define CYGPROF_ANALYSIS_FAMILY_H

#include "symbolizer/model/profile.h"

struct family {
    const struct path *first_callee, *next_sibling;
};

/* Indexed by a path's id, and one more whose callees are the paths at the top. The result is the caller's. */
struct family *family_new(const struct profile *profile);

#endif
