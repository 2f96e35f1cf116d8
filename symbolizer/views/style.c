#include "symbolizer/views/style.h"

#include "symbolizer/base/text.h"

void style_append(GString *out, const struct screen *screen, enum style style, const char *text)
{
    static const char *const codes[] = {
        [STYLE_STRONG] = "1", [STYLE_FAINT] = "2", [STYLE_NOTICE] = "33", [STYLE_BAR] = "36"};
    if (screen->colour && style != STYLE_PLAIN && *text)
        g_string_append_printf(out, "\033[%sm%s\033[0m", codes[style], text);
    else
        g_string_append(out, text);
}

void style_line(GString *out, const struct screen *screen, enum style style, const char *format, ...)
{
    g_autofree char *whole = TEXT_OF_ARGUMENTS(format);
    g_autofree char *line = text_cut_end(whole, screen->width);
    style_append(out, screen, style, line);
    g_string_append_c(out, '\n');
}

void style_paragraph(GString *out, const struct screen *screen, enum style style, const char *label,
                     const char *text)
{
    int indent = text_width(label);
    g_auto(GStrv) lines = text_wrap(text, screen->width - indent);
    for (char **line = lines; *line; line++)
        style_line(out, screen, style, "%*s%s", indent, line == lines ? label : "", *line);
}
