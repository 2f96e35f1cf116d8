/* The calls that were open when the dump was read, or when its process ended, as text. */
#ifndef CYGPROF_VIEWS_STACKS_H
#define CYGPROF_VIEWS_STACKS_H

#include "symbolizer/views/view.h"

/* A blank line, a caption and at most `lines` more; nothing if no call is open. Threads with the same
 * stack share a line. Those of a process that was cut short get a second, with their last calls. */
void stacks_write(GString *out, const struct report *report, int lines);

#endif
