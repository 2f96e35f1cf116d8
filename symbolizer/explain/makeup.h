/* What the slowest 1% of some calls are made of. The library examined calls band by band, so each band is
 * weighed by how many of the calls beyond the p99 the histogram has there. */
#ifndef CYGPROF_EXPLAIN_MAKEUP_H
#define CYGPROF_EXPLAIN_MAKEUP_H

#include "symbolizer/explain/verdict.h"

struct makeup_part {
    enum cause cause;
    const struct function *culprit, *under; /* each may be NULL. The second is what a wait was for */
    struct wait_subject wait;  /* with its object and its holder only if most of the time had those */
    double calls_share;        /* of the tail's calls, in which it was the main cause */
    double time_share;         /* of their time beyond the p50 */
    double calls, usual_calls; /* of the culprit in one call, if the cause is their number */
};

/* A value of a tag that accounts for a function's tail: most of its slowest 1% have it, and few of its other
 * calls. */
struct telling_tag {
    const struct tagged *tagged; /* NULL if there is none */
    double tail_share, calls_share;
};

struct makeup {
    uint64_t examined;
    struct telling_tag tag;
    GArray *
        parts; /* the most calls first; each kind of share adds up to 1. Empty with too few calls for a p99 */
};

/* It has no tag. */
struct makeup makeup_of(const struct figures *figures);
struct telling_tag makeup_find_tag(const struct profile *profile, const struct edge *edge);
void makeup_clear(struct makeup *makeup);

/* Such as "computed longer in checksum". The result is the caller's. */
char *makeup_part_words(const struct makeup_part *part, int name_width);

#endif
