/* Styles, which are colours on a terminal, and lines of prose for the text format. */
#ifndef CYGPROF_VIEWS_STYLE_H
#define CYGPROF_VIEWS_STYLE_H

#include "symbolizer/views/view.h"

enum style { STYLE_PLAIN, STYLE_STRONG, STYLE_FAINT, STYLE_NOTICE, STYLE_BAR };

void style_append(GString *out, const struct screen *screen, enum style style, const char *text);

/* One line, cut to the screen's width. */
void style_line(GString *out, const struct screen *screen, enum style style, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* As many lines as it takes, after a label such as "1. " under which the later ones are indented. */
void style_paragraph(GString *out, const struct screen *screen, enum style style, const char *label,
                     const char *text);

#endif
