/* What text reports say of the profiler's own cost: marks on rows, and the lines that explain them. */
#ifndef CYGPROF_VIEWS_MARKS_H
#define CYGPROF_VIEWS_MARKS_H

#include "symbolizer/views/view.h"

/* What follows the row's name: " †" if it is retired, " *" if it is mostly hooks, or "". */
const char *marks_of(const struct row *row);

/* The run's slowdown, the meaning of the marks, and the one thing to do about them. */
void marks_explain(GString *out, const struct report *report);

#endif
