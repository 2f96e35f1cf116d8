/* Colour, and lines of prose, for the text format. */
#ifndef CYGPROF_VIEWS_INK_H
#define CYGPROF_VIEWS_INK_H

#include "symbolizer/views/view.h"

enum ink { INK_PLAIN, INK_STRONG, INK_FAINT, INK_NOTICE, INK_BAR };

void ink_append(GString *out, const struct screen *screen, enum ink ink, const char *text);

/* One line, cut to the screen's width. */
void ink_line(GString *out, const struct screen *screen, enum ink ink, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

void ink_repeat(GString *out, const char *text, int times);
int ink_count_lines(const GString *text);

#endif
