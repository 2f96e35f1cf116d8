/* A thread's call tree: which node a call belongs to. Most calls go to the node for their whole path. There
 * are two exceptions.
 *
 * Recursion is folded. A node is a *repeat* if its edge is already on its path, at or below the last node
 * that brought a new function to the path. When a call would add a repeat to an unbroken run of repeats that
 * already has its edge, it goes to that earlier node instead. So recursion of any depth takes few nodes. The
 * path of a node still has exactly the functions and edges of the real stack, both as a whole and below the
 * first call of any function, which keeps --under exact.
 *
 * The tree has a cap. Once it is full, a call on a new path goes to an *unsplit* node, as does all that it
 * calls, and the last node on its path is marked DUMP_NODE_CUT. An edge has an unsplit node for each of the
 * TREE_NESTINGS, so edges and functions stay exact. */
#ifndef CYGPROF_TREE_TREE_H
#define CYGPROF_TREE_TREE_H

#include "format/frames.h"
#include "preload/base/memory.h"
#include "preload/base/table.h"
#include "preload/code/functions.h"
#include "preload/store/store.h"
#include "preload/tree/frame.h"

enum {
    /* A tree that is much larger than the CPU's caches slows every call that walks it. */
    TREE_MOST_NODES = 20000,
    /* With those that have fallen out of use: see recorder/renewal.h. */
    TREE_MOST_RENEWED_NODES = 60000,
    /* Recursion has paths without end. It must not take the nodes that the rest of the program will need. */
    TREE_MOST_RECURSIVE_NODES = 16000,
    TREE_MOST_DEPTH = 1024,
};

/* The ways in which a call can lie inside others: in none, in one of its function, in one along its edge. */
enum { TREE_NESTINGS = 3 };

/* What a tree knows of a function. */
struct callee {
    struct function *function;
    dump_ref ref;          /* 0 if the dump had no room for it */
    uint64_t unseen_calls; /* in no node, and not yet handed to the budget */
    uint32_t outermost;    /* the depth of its outermost frame, if the frame there is still one of its own */
};

struct edge {
    struct callee *callee;
    dump_ref caller;
    uint32_t outermost; /* as in struct callee */
    struct place *unsplit[TREE_NESTINGS];
    struct place *measure; /* of spells, or of a tag's value */
    struct dump_spread *spread;
    uint64_t tenant_calls; /* these two are used while a tenant is settled */
    uint64_t tenant_ticks;
};

/* A node as the journal last saw it. */
struct seen {
    uint64_t calls;
    int64_t self_ticks;
    uint64_t gap_ticks;   /* the part of its later self time that the journal has already */
    uint64_t since_ticks; /* all later changes in it, and beneath it, came after this */
    uint32_t open_walk;   /* the walk that has seen it, but not yet all beneath it; or 0 */
    bool was_open;
};

/* How the gaps in a node's calls have gone: see recorder/habits.h. */
struct habit {
    uint32_t cpu_ticks;  /* around a wait */
    uint32_t busy_ticks; /* of a gap without one */
    uint8_t lessons, score;
    bool is_preempted;
    bool is_named; /* its waits are in a function that the library times */
};

/* What a tree knows of a node, in private memory. */
struct place {
    struct dump_node *node;
    struct place *sibling;
    struct place *children;
    struct place *parent; /* NULL at the top, and if unsplit */
    struct seen seen;
    struct habit habit;
    struct edge *edge;
    struct function *adoption; /* what cygprof_current gives for it, once asked */
    uint32_t renewals;         /* the tree's, when it was last refused a child */
    bool is_used;              /* by the present tenant */
    struct place *next_used;
    uint64_t earlier_calls; /* of the tenants before */
    uint64_t earlier_ticks;
    struct place *next_watched;
    bool is_watched;         /* it is on the budget's list, which it joins at each call off the usual path */
    bool is_known;           /* the budget has paid for making it */
    uint64_t reviewed_calls; /* handed to the budget, less those that were taken back */
    uint64_t reviewed_ticks;
    uint64_t tail_ticks; /* where its tail begins, */
    uint64_t tail_calls; /* until it has had so many calls */
};

struct tree {
    struct store_space space;
    struct dump_thread *thread;
    char *base;
    uint64_t identity; /* of the process whose dump this is */
    uint32_t node_count;
    uint32_t recursive_count;
    uint32_t renewed_nodes; /* that no longer count against the cap */
    uint32_t renewals;
    struct table addresses; /* -> struct callee, until a module is unloaded */
    struct table callees;   /* function -> struct callee */
    struct table edges;     /* caller and function -> struct edge */
    struct table children;  /* node and function -> struct place: a child, or the repeat that it folds into */
    struct table places;    /* node -> struct place */

    struct arena arena;
    struct place *roots;

    struct place *used, *watched;
    dump_ref spare_histograms[SLOT_COUNT / SLOTS_PER_OCTAVE + 1]; /* by octaves; each links to the next */
    bool has_unseen_calls;

    uint16_t no_count;        /* what the thread's `pending` points to when nothing is */
    struct dump_node floor;   /* takes the time outside any call */
    struct dump_node dropped; /* takes the calls that there is no room for, and all beneath them */
};

/* The place for a call made from `top`, a frame of the stack that starts at `frames`; NULL if there is no
 * room. */
struct place *tree_descend(struct tree *tree, struct shadow_frame *frames, struct shadow_frame *top,
                           const struct call *call);
/* For a call along `edge` that is in the frame above `top`: the unsplit node that tree_descend would give, if
 * that needs no change to the tree; else NULL. */
struct dump_node *tree_unsplit_node(struct tree *tree, struct shadow_frame *frames, struct shadow_frame *top,
                                    struct edge *edge);
/* Counts a call that there was no room for. */
void tree_drop(struct tree *tree, const struct call *call);
/* Returns NULL if there is no memory. */
struct function *tree_function(struct tree *tree, const struct call *call);
/* Returns NULL if there is no room. */
struct edge *tree_edge(struct tree *tree, dump_ref caller, dump_ref function);
/* The unsplit node for an edge's durations in spells or with a tag, or NULL. */
struct dump_node *tree_edge_measure(struct tree *tree, dump_ref caller, dump_ref function,
                                    enum dump_measure measure);
/* The node for a measure other than calls, or for a span and what stands for its work. No call is ever open
 * in it. `parent` may be NULL; so is the result, if there is no room. */
struct dump_node *tree_measure(struct tree *tree, const struct dump_node *parent, dump_ref function,
                               enum dump_measure measure);
/* Space in the dump, or 0. There is never any for the tree of a process from which this one was forked. */
dump_ref tree_add_record(struct tree *tree, size_t bytes);
/* Frees the private memory. The nodes stay in the dump. */
void tree_release(struct tree *tree);

static inline bool tree_has_room(const struct tree *tree)
{
    return tree->node_count < TREE_MOST_NODES + tree->renewed_nodes;
}

/* False for the tree of a process from which this one was forked. */
static inline bool tree_is_own(const struct tree *tree)
{
    return tree->identity == identity_get();
}

/* 0 for the nodes that are not in the dump. */
static inline dump_ref tree_ref(const struct tree *tree, const struct dump_node *node)
{
    return node == &tree->floor || node == &tree->dropped ? 0 : (dump_ref)((const char *)node - tree->base);
}

static inline struct dump_node *tree_node_at(const struct tree *tree, dump_ref ref)
{
    return (struct dump_node *)(tree->base + ref);
}

/* The node above this one, which has a lower offset; 0 at the top, and past the tree's cap. */
static inline dump_ref tree_parent_of(const struct tree *tree, dump_ref ref)
{
    return tree_node_at(tree, ref)->flags & DUMP_NODE_UNSPLIT ? 0 : tree_node_at(tree, ref)->parent;
}

/* NULL for the nodes that are not in the dump. */
static inline struct place *tree_place(const struct tree *tree, const struct dump_node *node)
{
    return table_get(&tree->places, tree_ref(tree, node));
}

/* A node's time on its thread, once none of its calls is open. */
static inline uint64_t tree_node_ticks(const struct dump_node *node)
{
    return node->sum_ticks + (uint64_t)node->extra_ticks;
}

#endif
