#include "symbolizer/query/globs.h"

#include <string.h>

#include "common/globs.h"
#include "symbolizer/base/text.h"

static void add_list(struct globs *globs, const char *text)
{
    for (struct glob list = glob_of(text), pattern; glob_next(&list, &pattern);)
        g_ptr_array_add(globs->patterns, g_strndup(pattern.start, pattern.end - pattern.start));
}

struct globs *globs_new(char *const *lists)
{
    if (!lists)
        return NULL;
    struct globs *globs = g_new(struct globs, 1);
    g_autofree char *joined = g_strjoinv(",", (char **)lists);
    globs->typed = text_clean(joined);
    globs->has_parameters = strchr(joined, '(');
    globs->patterns = g_ptr_array_new_with_free_func(g_free);
    for (; *lists; lists++) {
        g_autofree char *clean = text_clean(*lists);
        add_list(globs, clean);
    }
    return globs;
}

void globs_free(struct globs *globs)
{
    if (!globs)
        return;
    g_ptr_array_unref(globs->patterns);
    g_free(globs->typed);
    g_free(globs);
}

bool globs_match(const struct globs *globs, const char *text)
{
    for (unsigned i = 0; i < globs->patterns->len; i++)
        if (glob_matches_text(glob_of(globs->patterns->pdata[i]), text))
            return true;
    return false;
}

static bool match_name(const struct globs *globs, const char *name)
{
    for (unsigned i = 0; i < globs->patterns->len; i++)
        if (glob_matches_name(glob_of(globs->patterns->pdata[i]), name))
            return true;
    return false;
}

bool globs_match_function(const struct globs *globs, const struct symbol *symbol)
{
    if (match_name(globs, symbol->name))
        return true;
    if (!globs->has_parameters)
        return false;
    /* People leave out the return type, and what follows the parameters. */
    const char *start = strstr(symbol->signature, symbol->name);
    start = start ? start : symbol->signature;
    const char *end = strrchr(start, ')');
    g_autofree char *call = end ? g_strndup(start, end + 1 - start) : NULL;
    return globs_match(globs, symbol->signature) || match_name(globs, start) ||
           (call && match_name(globs, call));
}
