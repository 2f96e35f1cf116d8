/* What the slowest of some calls were made of, as the library examined them: see format/tails.h. It is a
 * GArray of struct tail_sum, or NULL. The sums of one band lie together, the whole first. */
#ifndef CYGPROF_MODEL_TAIL_H
#define CYGPROF_MODEL_TAIL_H

#include "format/tails.h"
#include "symbolizer/model/waits.h"

/* Beside each enum dump_cause. */
enum { TAIL_WHOLE = -1 };

struct tail_sum {
    int band; /* see tail_band_ns() */
    int cause;
    struct function *function,
        *caller; /* each may be NULL. For a wait, the second is node_reason_for_waits() */
    struct wait_subject subject;

    double calls;   /* of the whole: all that it stands for. Else those of which this was the main cause */
    double ns;      /* beyond a typical call's */
    double lead_ns; /* how much more of it has this very subject than any other of the same call */
    /* The calls in which those of `function` were counted, their number in those, and in as many typical
     * ones. */
    double counted, entries, usual_entries;
    uint64_t examined; /* of the whole */
};

/* A band's calls took from this long to twice as long. */
double tail_band_ns(int band);
int tail_band_from(double ns);

/* Adds the figures of `sum`, times `weight`. Its subject is kept if it leads. */
void tail_sum_merge(struct tail_sum *into, const struct tail_sum *sum, double weight);
void tail_add(GArray **tail, const struct tail_sum *sum, double weight);
void tail_merge(GArray **into, const GArray *from);
void tail_subtract(GArray **later, const GArray *earlier);

#endif
