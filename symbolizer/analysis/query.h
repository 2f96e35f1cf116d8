/* Which calls the user asked about. */
#ifndef CYGPROF_ANALYSIS_QUERY_H
#define CYGPROF_ANALYSIS_QUERY_H

#include "symbolizer/analysis/globs.h"
#include "symbolizer/model/profile.h"

struct query {
    struct globs *process, *thread, *under, *hide; /* these change the figures, in this order */
    struct globs *function, *parent;               /* these choose among the rows */
    bool wants_paths, wants_traces, wants_shares, wants_samples;
    const char *since; /* the path of a snapshot to subtract first, or NULL; not owned */
};

void query_clear(struct query *query);

/* A function's `enum function_mark`s. */
unsigned query_marks(const struct query *query, const struct symbol *symbol);

/* By --function and --parent. `parent` may be NULL, which only a glob that matches "" chooses. */
bool query_chooses(const struct query *query, const struct function *parent, const struct function *function);

#endif
