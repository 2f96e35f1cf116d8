#include "symbolizer/base/text.h"

#include <stdbool.h>
#include <string.h>

static bool acts_on_terminals(gunichar character)
{
    GUnicodeType type = g_unichar_type(character);
    return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT || type == G_UNICODE_LINE_SEPARATOR ||
           type == G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *text_clean(const char *raw)
{
    const char *plain = raw;
    while (g_ascii_isprint(*plain))
        plain++;
    if (!*plain)
        return g_strdup(raw);

    g_autofree char *valid = g_utf8_make_valid(raw, -1);
    GString *clean = g_string_new(NULL);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (acts_on_terminals(character))
            g_string_append_printf(clean, character < 0x80 ? "\\x%02x" : "\\u%04x", character);
        else
            g_string_append_unichar(clean, character);
    }
    return g_string_free(clean, FALSE);
}

static int width_at(const char *at)
{
    if (g_ascii_isprint(*at))
        return 1;
    gunichar character = g_utf8_get_char(at);
    return g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
}

int text_width(const char *text)
{
    int width = 0;
    for (const char *at = text; *at; at = g_utf8_next_char(at))
        width += width_at(at);
    return width;
}

char *text_cut_end(const char *text, int width)
{
    if (text_width(text) <= MAX(width, 0))
        return g_strdup(text);
    const char *end = text;
    for (int used = 1; (used += width_at(end)) <= width;)
        end = g_utf8_next_char(end);
    return g_strdup_printf("%.*s…", (int)(end - text), text);
}

char *text_cut_start(const char *text, int width)
{
    int left = text_width(text);
    if (left <= MAX(width, 0))
        return g_strdup(text);
    for (; *text && left >= width; text = g_utf8_next_char(text))
        left -= width_at(text);
    return g_strconcat("…", text, NULL);
}

char *text_cut_middle(const char *text, int width)
{
    if (text_width(text) <= width || width < 3)
        return text_cut_end(text, width);
    g_autofree char *start = text_cut_end(text, 1 + width / 3);
    g_autofree char *end = text_cut_start(text, width - text_width(start) + 1);
    return g_strconcat(start, g_utf8_next_char(end), NULL);
}

GStrv text_wrap(const char *text, int width)
{
    g_autoptr(GString) wrapped = g_string_new(NULL);
    int used = 0;
    while (*text) {
        const char *end = strchrnul(text, ' ');
        g_autofree char *word = g_strndup(text, end - text);
        int word_width = text_width(word);
        if (used) {
            bool fits = used + 1 + word_width <= width;
            g_string_append_c(wrapped, fits ? ' ' : '\n');
            used = fits ? used + 1 : 0;
        }
        g_string_append(wrapped, word);
        used += word_width;
        text = *end ? end + 1 : end;
    }
    return g_strsplit(wrapped->str, "\n", -1);
}

const char *text_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

void text_repeat(GString *out, const char *text, int times)
{
    for (; times > 0; times--)
        g_string_append(out, text);
}

void text_append_right(GString *out, const char *text, int width)
{
    text_repeat(out, " ", width - text_width(text));
    g_string_append(out, text);
}

int text_count_lines(const GString *text)
{
    int lines = 0;
    for (size_t i = 0; i < text->len; i++)
        lines += text->str[i] == '\n';
    return lines;
}

int text_order(const void *one, const void *other)
{
    return strcmp(*(char *const *)one, *(char *const *)other);
}

char **text_set_sorted(GHashTable *set)
{
    char **texts = (char **)g_hash_table_get_keys_as_array(set, NULL);
    qsort(texts, g_hash_table_size(set), sizeof *texts, text_order);
    return texts;
}
