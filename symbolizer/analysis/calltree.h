/* One thread's calls in nanoseconds, with its signal handlers' trees added in. Filters rewrite it in
 * place before it goes into the profile. It is a GArray of nodes, each after its parent. */
#ifndef CYGPROF_ANALYSIS_CALLTREE_H
#define CYGPROF_ANALYSIS_CALLTREE_H

#include "symbolizer/model/frames.h"

enum { CALL_NONE = -1 };

struct call_node {
    struct function *function;
    struct function *caller; /* or NULL */
    int parent;              /* CALL_NONE at the top, and if unsplit */
    unsigned flags;          /* enum dump_node_flag */
    struct figures figures;
    bool open;
    double open_ns;
    double ended_ns;     /* when a call last ended, from the process's start; or 0 */
    GArray *kept;        /* struct node_call, or NULL */
    GSList *sites;       /* each of its record_nodes' first, until sampling_read() */
    GArray *frame_times; /* or NULL; these two: see measures.h */
    struct gpu_counts gpu_counts;
    GArray *samples;  /* struct sample, or NULL */
    bool total_short; /* a repeat whose total lacks its unsplit callees */
    bool dropped;     /* by a filter */

    bool is_scaffold, is_adopted; /* see adoption.h */
};

/* `functions` has the profile's function for each of the dump's. */
GArray *calltree_new(const struct records *records, const struct record_thread *thread,
                     struct function *const *functions);

void calltree_clear_node(void *node);

/* What tells `node` from all others of a tree in which its parent is at `parent`. */
uint64_t calltree_key(const struct call_node *node, int parent);

static inline struct call_node *calltree_at(const GArray *tree, int index)
{
    return &g_array_index(tree, struct call_node, index);
}

static inline int calltree_size(const GArray *tree)
{
    return (int)tree->len;
}

/* A dump's 128-bit sum of squared ticks, in nanoseconds squared. */
double calltree_squares(const struct records *records, const uint64_t squares[2]);

#endif
