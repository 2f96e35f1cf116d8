/* Under the call tree in text: how the work that was handed over is spread over threads. */
#ifndef CYGPROF_VIEWS_ADOPTED_H
#define CYGPROF_VIEWS_ADOPTED_H

#include "symbolizer/views/view.h"

/* Both take the tree's rows. */
int adopted_lines(const GArray *rows);
void adopted_write(GString *out, const struct report *report, const GArray *rows);

#endif
