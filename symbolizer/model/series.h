/* A counter's values, in a form that adds up and subtracts. Times are from the start of the process, or of
 * the first in a pool or a profile. A figure that is not known is NAN. */
#ifndef CYGPROF_MODEL_SERIES_H
#define CYGPROF_MODEL_SERIES_H

#include <glib.h>
#include <stdint.h>

#include "format/counters.h"

/* Values that one thread gave one after another. */
struct stretch {
    double first_ns, last_ns;
    uint64_t count; /* at least 1 */
    double sum, min, max;
};

struct series {
    struct function *function;
    uint64_t count, ignored;
    double sum, min, max;
    GArray *recent;  /* struct stretch: the latest DUMP_COUNTER_RECENT values, one in each, oldest first */
    GArray *history; /* struct stretch, by their start; or NULL */

    const struct process *process; /* only in a profile's counter_tracks */
};

void series_clear(void *series);

/* Adds all but the history. `from`'s times count from `later_ns` after `into`'s do. `into` may be zeroed. */
void series_merge(struct series *into, const struct series *from, double later_ns);

/* Leaves what came after `earlier`, a reading of the same process whose times are to be multiplied by
 * `ratio`; or NULL. Times then count from `before_ns` on. */
void series_subtract(struct series *series, const struct series *earlier, double ratio, double before_ns);

/* The same for arrays of series, which have one for each name. `index` is as pairs_row() takes it. */
void series_list_merge(GArray *into, GHashTable *index, const GArray *from, double later_ns);
void series_list_subtract(GArray *list, const GArray *earlier, double ratio, double before_ns);

double series_last(const struct series *series);
double series_mean(const struct series *series);
/* Of the recent values. */
double series_rolling_mean(const struct series *series);

void stretches_sort(GArray *stretches);

static inline struct stretch *stretches_at(const GArray *stretches, unsigned index)
{
    return &g_array_index(stretches, struct stretch, index);
}

#endif
