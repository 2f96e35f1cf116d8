/* A comparison whose findings have been made, as text or JSON. */
#ifndef CYGPROF_VIEWS_CHANGES_H
#define CYGPROF_VIEWS_CHANGES_H

#include "symbolizer/analysis/comparison.h"
#include "symbolizer/views/view.h"

/* Their names, in both formats. */
extern const char *const CHANGES_MEASURES[MEASURES];

void changes_write_text(FILE *file, const struct comparison *comparison, const struct screen *screen);
void changes_write_json(FILE *out, const struct comparison *comparison);

#endif
