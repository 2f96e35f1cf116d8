/* Which functions and edges top lists: by the query and the search. */
#ifndef CYGPROF_TOP_ROWS_H
#define CYGPROF_TOP_ROWS_H

#include "symbolizer/top/watch.h"
#include "symbolizer/views/view.h"

/* The rows of the list, in no order: those of functions, or under --parent, of edges. Unlike a report it
 * keeps those that did nothing in the interval. `search` is part of a name, or empty. */
GArray *rows_listed(const scene_t *scene, const char *search);

#endif
