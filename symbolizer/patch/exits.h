/* Decides whether hooks at the entry and the exits of a function would be safe, and finds those exits. */
#ifndef CYGPROF_PATCH_EXITS_H
#define CYGPROF_PATCH_EXITS_H

#include "symbolizer/patch/survey.h"

/* Gives its instructions IS_EXIT. */
enum refusal exits_find(struct survey *survey, struct fragment *entry);

/* The instruction before which the enter hook goes. */
struct instruction *exits_entry(const struct survey *survey, const struct fragment *entry);

#endif
