/* Chooses the instructions that make room for the jumps to a function's trampolines. A site is a run of moved
 * instructions, of which only the first is reached from outside. These are tried in turn:
 *
 * - the instructions around the entry or the exit, and the padding after them;
 * - those beyond a label, if every jump to it can be moved too;
 * - at an exit, a short jump to an *island* in another site, where the unwind rule is the same;
 * - at the entry, redirecting a call that comes within five bytes. It still returns to where it did. */
#ifndef CYGPROF_PATCH_SITES_H
#define CYGPROF_PATCH_SITES_H

#include "symbolizer/patch/exits.h"

/* For a function whose exits have been found. Returns false if it has no room. */
bool sites_choose(struct survey *survey, struct fragment *entry);

/* A site begins at a moved instruction. Returns the one after its last, which may lie past the fragment. */
const struct instruction *sites_end(const struct survey *survey, const struct instruction *first);

/* The call that is redirected, or NULL. */
const struct instruction *sites_redirected_call(const struct instruction *start);

#endif
