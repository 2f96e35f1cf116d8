/* What a process knows of the functions that its budget has retired. CPU samples give their time, and short
 * spells with their hooks on give their calls and durations.
 *
 * The records lie in shared extents, in one list from the header's `estimates`, and each opens with a
 * dump_annex whose kind is one of those below. They are void while the header's `estimates_clears` differs
 * from the control's `clears`. They hold no address or byte of the program's stack.
 *
 * A reader passes over a record that refers to something that it does not have.
 * symbolizer/aggregate/estimates.c makes the counts, the durations and the totals agree. */
#ifndef CYGPROF_FORMAT_ESTIMATES_H
#define CYGPROF_FORMAT_ESTIMATES_H

#include "format/dump.h"

enum dump_estimate_kind { DUMP_ESTIMATE_PATH = 1, DUMP_ESTIMATE_COUNT = 2 };

/* A path of retired functions below a timed call. All the paths of one node together have every sample that
 * found that node's call on top, so they tell how its CPU time divides. A function is on a path only once:
 * recursion is cut out.
 *
 * The reader divides the node's CPU time, which is its self time less that off the CPU, as the paths'
 * `self_ns` do. Short waits are not seen, so for n samples it divides no more than n + 2 * sqrt(n) + 1
 * periods. The empty path's part stays with the node. Each other path becomes a node below it, or an unsplit
 * one if that is unsplit. Paths with no node go at the top, with their time as it is. */
struct dump_sampled_path {
    struct dump_annex head;
    dump_ref thread;
    dump_ref node;     /* of that thread, or of its handlers; 0 if no timed call was open */
    dump_ref parent;   /* the older path that this one extends; 0 if this is the empty path */
    dump_ref function; /* the last on the path; 0 if it is empty */
    uint64_t self_ns;  /* of CPU time, in which the path was the whole of what ran below the node */
    /* In which its function was on the stack, but neither on the path that got the sample nor among the timed
     * calls: above a timed call, or in recursion that was cut out. It adds to that function's total and to no
     * other figure. */
    uint64_t beneath_ns;
};

enum dump_count_flag {
    DUMP_COUNT_INLINED = 1, /* it has copies inside other functions, where samples do not see it */
    DUMP_COUNT_ROUGH =
        2, /* the run has had too few spells of it for `calls` to mean much, as far as this process knows */
};

/* One for each function that has had a spell in this process. The processes of a run take turns, so `calls`
 * is meant to be added up over them. */
struct dump_spell_count {
    struct dump_annex head;
    dump_ref function;
    uint32_t flags;
    uint64_t calls; /* the estimate of those that were not timed */
    uint64_t seen;  /* in the spells: about the sum of `seen` in its dump_spells */
};

/* The annex of an unsplit node with DUMP_MEASURE_SPELL. Such a node has the durations of a fair choice of the
 * calls that a retired function got in its spells from one caller, with the callees' hooks off. Its `parent`
 * is 0 if that caller has no hooks. The function's estimated calls divide among these nodes as `seen` does.
 *
 * The calls that fall to a node with no caller divide among the function's edges as their sampled time does.
 * These nodes are no part of the tree, and add nothing to the count of timed calls. */
struct dump_spell {
    struct dump_annex annex;
    uint64_t seen;
    uint64_t jumped; /* chosen calls that ended in a tail call, and so are missing from the durations */
};

_Static_assert(sizeof(struct dump_sampled_path) == 40, "dump layout");
_Static_assert(sizeof(struct dump_spell_count) == 32, "dump layout");

#endif
