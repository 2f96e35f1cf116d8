/* --under and --hide, which rewrite one thread's call tree, in the order below. They drop nodes, and never
 * remove them. Nothing is guessed: where folded recursion or the tree's cap leaves a figure uncertain, its
 * node is marked partial. */
#ifndef CYGPROF_QUERY_FILTER_H
#define CYGPROF_QUERY_FILTER_H

#include "symbolizer/model/profile.h"

/* Drops all but the MARK_UNDER functions and what ran inside them. Unsplit calls that may have run either
 * inside or outside are left out of their nodes. */
void filter_under(const struct tree *tree);

/* Drops the MARK_HIDE functions. Their callees and their self time go to the nearest visible caller. */
void filter_hide(const struct tree *tree);

/* Cuts the links to dropped nodes, and sets the nesting flags for the paths that are left. */
void filter_finish(const struct tree *tree);

/* Sets the nesting flags by the stack on which the calls really ran: `hosts` has each node's caller there. */
void filter_set_nesting(const struct tree *tree, struct node *const *hosts);

/* Drops a node, and gives its self time to `heir`, which may be NULL. */
void filter_fold_into(struct node *node, struct node *heir);

#endif
