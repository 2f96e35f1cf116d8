/* Holds any number of recordings in bounded space, for a merged dump. While they are few, each stays as it
 * is. Past the bounds below, all are *pooled*: their trees are added up by program and thread name, and past
 * the bounds again, by program alone. All or none are pooled, so the result does not depend on the order of
 * the inputs, or on the stages in which they were merged. */
#ifndef CYGPROF_COMBINE_POOL_H
#define CYGPROF_COMBINE_POOL_H

#include "symbolizer/load/recording.h"

enum {
    POOL_MOST_PROCESSES = 256,
    POOL_MOST_PATHS = 100000, /* over all threads */
    POOL_MOST_THREAD_NAMES = 1024,
};

struct pool;
/* It starts with this degree of pooling. */
struct pool *pool_new(enum pooling pooling);

/* Takes what `recording`, which is loaded in full, holds. One that `is_live` stays apart whatever the bounds,
 * as
 * --since will need it. */
void pool_add(struct pool *pool, struct recording *recording, bool is_live);

/* Frees the pool, and returns its recordings. */
GArray *pool_end(struct pool *pool);

#endif
