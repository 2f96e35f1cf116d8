/* Follows functions from run to run, across rebuilds. Addresses and lines mean nothing there, and compilers
 * renumber lambdas and clones; so it goes by the name, and tells namesakes apart by their surroundings. */
#ifndef CYGPROF_DIFF_MATCH_H
#define CYGPROF_DIFF_MATCH_H

#include "symbolizer/model/profile.h"

struct match {
    unsigned index;     /* the same in every run. New ones count up from 0, by the function's id */
    unsigned namesakes; /* in this run, itself included */
};

typedef struct matcher matcher_t;
struct matcher *matcher_new(void);
void matcher_free(struct matcher *matcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(matcher_t, matcher_free)

/* One for each function, by id; no two have the same index. Nothing of the profile is kept. */
struct match *matcher_add(struct matcher *matcher, const struct profile *profile);

#endif
