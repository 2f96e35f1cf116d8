/* What happened between two readings of the same calls. */
#ifndef CYGPROF_MODEL_SUBTRACT_H
#define CYGPROF_MODEL_SUBTRACT_H

#include "symbolizer/model/figures.h"

/* Leaves in `later` the calls that began since, the time spent since, and the distribution of the calls that
 * ended since, each with its whole duration. Min and max are then as good as a percentile. Returns false if
 * `earlier` has calls that `later` lacks; whatever would fall below 0 is 0. */
bool subtract_figures(struct figures *later, const struct figures *earlier);

/* A process refines its clock's rate as it runs. This turns figures of one process into what they would
 * have been at another rate, bucket for bucket. */
void subtract_retime(struct figures *figures, double from_tick_ns, double to_tick_ns);

/* At least 0, and 0 if the two differ only by rounding. NAN if `later_ns` is. */
double subtract_ns(double later_ns, double earlier_ns);

#endif
