/* What the time of a function's calls is made of in one run, and which of those parts grew from one run to
 * another. A breakdown keeps nothing of its profile. */
#ifndef CYGPROF_DIFF_BREAKDOWN_H
#define CYGPROF_DIFF_BREAKDOWN_H

#include "symbolizer/diff/match.h"
#include "symbolizer/explain/verdict.h"

/* A breakdown is a GHashTable of these. Its texts are interned. */
struct breakdown_part {
    enum cause cause;
    bool is_queued;
    const char *culprit, *wait_call, *wait_object; /* each may be NULL */
    const char *words;
    double ns;        /* in one call */
    double old_ns;    /* only in what breakdown_growth() returns */
    double worded_ns; /* of the greatest piece, which the texts describe */
};

/* Of an average call, by the running time and the waits at and beneath the function in `tree`. */
GHashTable *breakdown_of_mean(const struct tree *tree, const struct function *function, uint64_t calls,
                              const struct match *matches);

/* Of an average call among the slowest 1%: a typical call's time, and the make-up of the rest. `is_examined`
 * says whether the library examined any of them. */
GHashTable *breakdown_of_tail(const struct figures *figures, const struct match *matches, bool *is_examined);

/* A GArray of the few parts of `new` that grew notably, the greatest growth first. */
GArray *breakdown_growth(GHashTable *old, GHashTable *new);

#endif
