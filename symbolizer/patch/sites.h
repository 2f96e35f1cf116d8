/* Decides whether a function can be patched, where its exits are, and which instructions make room for jumps.
 */
#ifndef CYGPROF_PATCH_SITES_H
#define CYGPROF_PATCH_SITES_H

#include "symbolizer/patch/survey.h"

/* Gives its instructions IS_EXIT and IS_MOVED. They mean nothing if it is refused. */
enum refusal sites_choose(struct survey *survey, struct fragment *entry);

/* The instruction before which the enter hook goes. */
struct instruction *sites_entry(const struct survey *survey, const struct fragment *entry);

/* A site begins at a moved instruction. Returns the one after its last, which may lie past the fragment. */
const struct instruction *sites_end(const struct survey *survey, const struct instruction *first);

#endif
