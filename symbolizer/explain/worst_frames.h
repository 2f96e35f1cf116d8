/* The worst frames of a set, each explained as a slow call is. */
#ifndef CYGPROF_EXPLAIN_WORST_FRAMES_H
#define CYGPROF_EXPLAIN_WORST_FRAMES_H

#include "symbolizer/explain/verdict.h"
#include "symbolizer/model/frames.h"

/* struct verdict, slowest first. Frames that are little longer than usual are left out, but for the first. */
GArray *worst_frames(const struct frame_set *set);

/* Whether it is much longer than usual. */
bool worst_frame_stands_out(const struct verdict *verdict);

/* "Frame 120 took 51 ms (usually 8 ms): ...". The result is the caller's. */
char *worst_frame_sentence(const struct frame_set *set, const struct verdict *verdict, int name_width);

#endif
