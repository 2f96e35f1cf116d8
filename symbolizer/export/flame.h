/* The call tree for formats that are made of stacks, where a stack frame is as wide as the self times at and
 * below it. */
#ifndef CYGPROF_EXPORT_FLAME_H
#define CYGPROF_EXPORT_FLAME_H

#include "symbolizer/views/view.h"

/* The stack frame that holds the unsplit calls, each below its caller. Its row has no function. */
#define FLAME_UNSPLIT "[not split by path]"

/* Depth first: the calls that --function and --parent choose, all that ran inside them, and the way to
 * them. A row that is only on the way has no figures. Warns of what stacks cannot show. */
GArray *flame_rows(const struct report *report);

#endif
