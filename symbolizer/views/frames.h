/* The parts of the frames view. */
#ifndef CYGPROF_VIEWS_FRAMES_H
#define CYGPROF_VIEWS_FRAMES_H

#include "symbolizer/views/view.h"

/* As a view's `text`. */
void frames_write_text(GString *out, const struct report *report, GArray *rows, int lines);

/* What bounds these frames, and which GPU zone costs most, in sentences. The result is the caller's. */
char *frames_bound_words(const struct frame_set *set);

/* For the summary of a run: a few lines that point to this view, or nothing if it would be empty. */
void frames_write_summary(GString *out, const struct report *report);

#endif
