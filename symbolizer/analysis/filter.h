/* --under and --hide, on one thread's call tree, in the order below. Nothing is guessed: where folded
 * recursion or the tree's cap leaves a figure in doubt, its node is marked partial. */
#ifndef CYGPROF_ANALYSIS_FILTER_H
#define CYGPROF_ANALYSIS_FILTER_H

#include "symbolizer/analysis/calltree.h"

/* Drops all but the MARK_UNDER functions and what ran inside them. Unsplit calls that may have run
 * either inside or outside are left out of their nodes. */
void filter_under(GArray *tree);

/* Drops the MARK_HIDE functions. Their callees and their self time go to the nearest visible caller. */
void filter_hide(GArray *tree);

/* Drops a node, and gives its self time to `heir`, which may be CALL_NONE. */
void filter_bequeath(GArray *tree, struct call_node *node, int heir);

/* Cuts the links to dropped nodes, and sets the nesting flags for the paths that are left. */
void filter_finish(GArray *tree);

#endif
