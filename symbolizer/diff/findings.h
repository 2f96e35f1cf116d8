/* Decides what changed between two sets of runs, what caused it, and whether the gate fails. */
#ifndef CYGPROF_DIFF_FINDINGS_H
#define CYGPROF_DIFF_FINDINGS_H

#include "symbolizer/diff/noise.h"

/* Once, after the last run is added. `fail_over` is a fraction, or NAN for no gate. The subjects end up in
 * the order of `enum change`, with sure changes first, and causes ahead of their callers. */
void findings_make(struct comparison *comparison, double fail_over);

/* The least change that is reported, as a logarithm. */
double findings_least_shown(double fail_over);

/* Whether a rise is beyond the noise, if it is one of `peers` that share the false alarms equally. */
bool findings_is_sure(struct rise rise, enum metric metric, unsigned peers);

#endif
