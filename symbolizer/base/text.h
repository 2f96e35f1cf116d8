/* Text for terminals. Whatever comes from a dump, a binary or a file's name passes through
 * text_clean() before it is shown; the other functions take clean text. Results are the caller's. */
#ifndef CYGPROF_BASE_TEXT_H
#define CYGPROF_BASE_TEXT_H

#include <glib.h>

/* Valid UTF-8 in which every control, format and line-separating character is spelt out, as in \x1b. */
char *text_clean(const char *raw);

/* In terminal columns. */
int text_width(const char *text);

/* At most `width` columns, with an ellipsis in place of the end, the start or the middle. */
char *text_cut_end(const char *text, int width);
char *text_cut_start(const char *text, int width);
char *text_cut_middle(const char *text, int width);

/* Breaks at spaces into lines of `width` columns. A longer word has a line to itself. */
GStrv text_wrap(const char *text, int width);

/* What follows the last slash, within `path`. */
const char *text_base_name(const char *path);

void text_repeat(GString *out, const char *text, int times);
/* After as many spaces as make it `width` columns. */
void text_append_right(GString *out, const char *text, int width);
int text_count_lines(const GString *text);

/* The texts in a set, ending with NULL. The array is the caller's, but the texts stay the set's. */
char **text_set_sorted(GHashTable *set);
/* For sorting an array of texts. */
int text_order(const void *one, const void *other);

/* In a function like printf: its text, which is the caller's. */
#define TEXT_OF_ARGUMENTS(format)                                                                            \
    ({                                                                                                       \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        char *formatted = g_strdup_vprintf(format, arguments);                                               \
        va_end(arguments);                                                                                   \
        formatted;                                                                                           \
    })

#endif
