/* The call tree. A node is the calls of one function along one path. Each thread of a dump has a tree, as has
 * each pool of threads in a merged dump; the filters rewrite those in place, and the profile has their sum.
 *
 * When the library's tree is full, it records calls on new paths by caller and function alone. Those
 * *unsplit* nodes are in the tree too, with no parent and no children.
 *
 * tree_match() is the one way to walk two trees together. Merging, subtracting and summing all use it. */
#ifndef CYGPROF_MODEL_TREE_H
#define CYGPROF_MODEL_TREE_H

#include "format/frames.h"
#include "symbolizer/base/arrays.h"
#include "symbolizer/model/figures.h"
#include "symbolizer/model/slow_call.h"

struct gpu_counts {
    uint64_t calls; /* that were counted */
    uint64_t counts[DUMP_GPU_COUNTS];
};

struct node {
    unsigned id;                        /* its index in the tree, above its parent's */
    unsigned flags;                     /* enum dump_node_flag */
    struct node *parent;                /* NULL at the top, and if unsplit */
    struct function *function, *caller; /* the caller may be NULL */
    struct figures figures;
    double open_ns;  /* how long its open call has lasted */
    double ended_ns; /* when a call last ended, from the process's start. In the profile, INFINITY if open */
    GArray *samples; /* struct sample, or NULL */

    /* For the nodes that time frames and GPU zones, which are no calls: see model/frames.h. */
    GArray *frame_times; /* or NULL */
    struct gpu_counts gpu_counts;

    struct moments spread; /* in the profile: of the threads' totals */
    bool spread_unknown;
    /* Only in the finished profile: see aggregate/idle.c. */
    uint64_t threads; /* that have had it */
    const struct node *round;
    bool is_loop;
    bool begins_process; /* some process has called it from calls that it had only inherited */
    unsigned idle_kinds; /* a bit for each enum dump_wait_kind that is idle here */

    bool open;
    bool total_short;          /* a repeat whose total lacks its unsplit callees */
    bool dropped;              /* by a filter */
    bool stays;                /* although its function is hidden */
    bool is_scaffold, adopted; /* see query/adoption.h */
};

struct tree {
    GPtrArray *nodes;      /* each after its parent */
    GPtrArray *slow_calls; /* they point at these nodes */
    GHashTable *index;     /* for finding nodes; NULL until that is needed */
};

struct tree tree_new(void);
/* Takes a zeroed one too. */
void tree_clear(struct tree *tree);
/* Frees the index. That saves memory, and must be done before a node's place is changed. */
void tree_drop_index(struct tree *tree);

/* For an unsplit node that is no call. The filters must not take it for one past the tree's cap. */
void tree_drop_measure(struct tree *tree, struct node *node);

/* Takes `node`, which is on the heap. */
struct node *tree_append(struct tree *tree, struct node *node);

/* The node under `parent` that has the function and the kind of `like`. It adds an empty one if need be. */
struct node *tree_find(struct tree *tree, struct node *parent, const struct node *like);

/* The same for plain calls of a function. */
#define tree_find_function(tree, parent, of) tree_find(tree, parent, &(struct node){.function = (of)})

enum tree_match {
    MATCH_EXISTING, /* adds nothing */
    MATCH_ALL,      /* adds the nodes that are missing */
    MATCH_PATHS,    /* likewise, but an edge's unsplit nodes, which differ in their nesting, become one */
    MATCH_SPLIT,    /* likewise, but leaves unsplit nodes out */
};

/* For each node of `from`, by id, the node on the same path in `into`. It is NULL if there is none, or if the
 * node is dropped. The result is the caller's. */
struct node **tree_match(struct tree *into, const struct tree *from, enum tree_match how);

/* Adds `from` to the tree of a pool, which lists the first process of `from` at `first_process`. Slow calls
 * and single frames are left out if their process is not among the first `most`. */
void tree_merge(struct tree *into, const struct tree *from, unsigned first_process, unsigned most);

/* See figures_subtract(). */
void tree_subtract(struct tree *later, double tick_ns, const struct tree *earlier, double earlier_tick_ns);

/* Moves the process's start to `before_ns`, and forgets the slow calls that ended before it. */
void tree_move_start(struct tree *tree, double before_ns);

/* The outermost function above a node, and below `top`, which may be NULL, that leads to so many waits there
 * in most of its calls. It says what they are for better than the wrapper that makes them does. NULL if there
 * is none. */
struct function *node_reason_for_waits(const struct node *node, uint64_t waits, const struct node *top);

/* Whether its time is a part of its parent's duration. Work that was handed over is not, except to a span. */
bool node_is_within_parent(const struct node *node);

/* The links from a node down to its callees, in order of first call. */
struct tree_links {
    const struct node *first_callee, *next_sibling;
};

/* By id, and one more whose callees are the nodes at the top. The result is the caller's. */
struct tree_links *tree_links(const struct tree *tree);

/* By id, the time of all that is at and below each node. That is its total, but for work that was adopted.
 * The result is the caller's. */
double *tree_weights_ns(const struct tree *tree);

void node_clear(void *node);
void gpu_counts_merge(struct gpu_counts *into, const struct gpu_counts *from);

/* Whether it has any of these `enum dump_node_flag`s. */
static inline bool node_is(const struct node *node, unsigned flags)
{
    return node->flags & flags;
}

static inline struct node *tree_node(const struct tree *tree, unsigned id)
{
    return tree->nodes->pdata[id];
}

#endif
