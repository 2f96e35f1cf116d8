/* A comparison whose findings have been made, as text or JSON. */
#ifndef CYGPROF_DIFF_OUTPUT_H
#define CYGPROF_DIFF_OUTPUT_H

#include "symbolizer/diff/comparison.h"
#include "symbolizer/views/view.h"

/* Their names, in both formats. */
extern const char *const METRIC_NAMES[METRICS];

void diff_write_text(FILE *file, const struct comparison *comparison, const struct screen *screen);
void diff_write_json(FILE *out, const struct comparison *comparison);

#endif
