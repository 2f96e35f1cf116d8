/* Counters on their way from a dump, through pools and --since, to the profile. A list is a GArray of struct
 * series, with one for each name. */
#ifndef CYGPROF_ANALYSIS_COUNTERS_H
#define CYGPROF_ANALYSIS_COUNTERS_H

#include "symbolizer/analysis/recording.h"
#include "symbolizer/model/packing.h"
#include "symbolizer/model/series.h"

extern const struct packed_table COUNTERS_TABLE;

/* `functions` has the profile's function for each of the dump's. */
GArray *counters_read(const struct records *records, struct function *const *functions);

/* For a `pool` that has yet to list the recording's processes. `index` is for pairs_row(). */
void counters_pool(struct recording *pool, GHashTable *index, const struct recording *recording);

/* See series_subtract(). */
void counters_subtract(GArray *list, const GArray *earlier, double ratio, double before_ns);

/* `process` is the profile's for the recording's first. The recording loses its histories. */
void counters_add(struct profile *profile, const struct query *query, struct recording *recording,
                  const struct process *process);

#endif
