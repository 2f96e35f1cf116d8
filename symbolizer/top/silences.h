/* A thread's *silence* is the time since its last hook. A wait is recorded when it ends, so an idle thread
 * may have hours in its function's self time with nothing to say that it slept. But top's processes are still
 * there to be asked: the dump tells of a call that is made in order to wait, and the kernel of any other. */
#ifndef CYGPROF_TOP_SILENCES_H
#define CYGPROF_TOP_SILENCES_H

#include "symbolizer/load/recording.h"

/* What is known of each thread's silence just now. `earlier` is the result for the last look, or NULL. The
 * kernel is asked only if the process `is_local`: if its pid means the same process here. */
GArray *silences_measure(const struct records *records, bool is_local, const GArray *earlier);

/* Gives the time that threads slept to the calls that they are in, as waits with no name. `recording` is of
 * the records that were measured. If it `is_subtracted` from a later one, those waits are not counted: the
 * difference would lose one that lasts through both. */
void silences_apply(const GArray *silences, struct recording *recording, const struct catalog *catalog,
                    bool is_subtracted);

#endif
