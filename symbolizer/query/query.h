/* Which calls the user asked about, and which parts of the profile the report needs. */
#ifndef CYGPROF_QUERY_QUERY_H
#define CYGPROF_QUERY_QUERY_H

#include "symbolizer/model/profile.h"
#include "symbolizer/query/globs.h"

struct query {
    struct globs *process, *thread, *under, *hide; /* these change the figures, in this order */
    struct globs *function, *parent;               /* these choose among the rows */
    struct globs *idle;                            /* with signs: see aggregate/idle.c */
    bool wants_paths, wants_traces, wants_shares, wants_samples, wants_process_edges;
    bool hides_arguments;
    bool folds_plumbing; /* see plumbing.h */
    const char *since;   /* the path of a snapshot to subtract first, or NULL; not owned */
};

void query_clear(struct query *query);

/* Sets the `marks` of the profile's functions that have none yet. */
void query_mark(const struct query *query, const struct profile *profile);

static inline bool query_changes_trees(const struct query *query)
{
    return query->under || query->hide;
}

/* By --function and --parent. `parent` may be NULL, which only a glob that matches "" chooses. */
bool query_chooses(const struct query *query, const struct function *parent, const struct function *function);

#endif
