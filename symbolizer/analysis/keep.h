/* Kept calls on their way from a dump, through a thread's call tree and its filters, to the profile. */
#ifndef CYGPROF_ANALYSIS_KEEP_H
#define CYGPROF_ANALYSIS_KEEP_H

#include "symbolizer/analysis/calltree.h"

/* A kept call on its node. `facts` has no paths: these indices into the tree stand for them. */
struct node_call {
    struct kept_call facts;
    int stack[DUMP_SLOW_STACK], items[DUMP_SLOW_ITEMS];
    unsigned process; /* which of a pool's it ran in */
};

/* An empty array of them. */
GArray *keep_new(void);
void keep_clear_call(void *call);

/* Puts a thread's kept calls on their nodes. `places` maps each struct record_node to its index, plus 1. */
void keep_read(GArray *tree, const struct records *records, const struct record_thread *thread,
               GHashTable *places);

/* `paths` has the path of each node that the filters have left. */
void keep_add(struct profile *profile, const struct process *process, const GArray *tree,
              struct path *const *paths);

#endif
