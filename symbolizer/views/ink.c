#include "symbolizer/views/ink.h"

#include "symbolizer/base/text.h"

void ink_append(GString *out, const struct screen *screen, enum ink ink, const char *text)
{
    static const char *const codes[] = {
        [INK_STRONG] = "1", [INK_FAINT] = "2", [INK_NOTICE] = "33", [INK_BAR] = "36"};
    if (screen->colour && ink != INK_PLAIN && *text)
        g_string_append_printf(out, "\033[%sm%s\033[0m", codes[ink], text);
    else
        g_string_append(out, text);
}

void ink_line(GString *out, const struct screen *screen, enum ink ink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *whole = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = text_cut_end(whole, screen->width);
    ink_append(out, screen, ink, line);
    g_string_append_c(out, '\n');
}

void ink_repeat(GString *out, const char *text, int times)
{
    for (; times > 0; times--)
        g_string_append(out, text);
}

int ink_count_lines(const GString *text)
{
    int lines = 0;
    for (size_t i = 0; i < text->len; i++)
        lines += text->str[i] == '\n';
    return lines;
}
