/* Slow calls and waits as text, for the slow view and the summary. Each section opens with a blank line and a
 * caption, and is left out if it has nothing. */
#ifndef CYGPROF_VIEWS_SLOW_TEXT_H
#define CYGPROF_VIEWS_SLOW_TEXT_H

#include "symbolizer/explain/incidents.h"
#include "symbolizer/views/view.h"

/* The sentence, wrapped, after a label such as "1. ". */
void slow_text_sentence(GString *out, const struct screen *screen, const char *label,
                        const struct verdict *verdict);

/* When and where it ran, and its outline beside a typical call. */
void slow_text_details(GString *out, const struct report *report, int indent, const struct verdict *verdict);

/* A section with the first `most` of the waits. */
void slow_text_waits(GString *out, const struct report *report, const GArray *waits, unsigned most);

/* The caller's. */
GArray *slow_wait_rows(const GArray *waits);

#endif
