/* The part of the summary that compares MPI ranks. */
#ifndef CYGPROF_VIEWS_RANKS_H
#define CYGPROF_VIEWS_RANKS_H

#include "symbolizer/views/view.h"

/* Writes nothing for fewer than two ranks. `most` is a number of rows. */
void ranks_write(GString *out, const struct report *report, int most);

#endif
