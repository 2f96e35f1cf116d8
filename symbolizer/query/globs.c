#include "symbolizer/query/globs.h"

#include <string.h>

#include "common/globs.h"
#include "symbolizer/base/arrays.h"
#include "symbolizer/base/text.h"
#include "symbolizer/symbols/names.h"

struct pattern {
    char *text;
    bool has_matched;
};

static void pattern_clear(void *pattern)
{
    g_free(((struct pattern *)pattern)->text);
}

struct globs *globs_new(char *const *lists)
{
    if (!lists)
        return NULL;
    g_autofree char *joined = g_strjoinv(",", (char **)lists);
    struct globs globs = {text_clean(joined), ARRAY_NEW(pattern, pattern_clear), strchr(joined, '(')};
    for (; *lists; lists++) {
        g_autofree char *clean = text_clean(*lists);
        for (struct glob list = glob_of(clean), one; glob_next(&list, &one);)
            g_array_append_vals(globs.patterns,
                                &(struct pattern){g_strndup(one.start, one.end - one.start), false}, 1);
    }
    return g_memdup2(&globs, sizeof globs);
}

void globs_free(struct globs *globs)
{
    if (!globs)
        return;
    g_array_unref(globs->patterns);
    g_free(globs->typed);
    g_free(globs);
}

/* Goes on after a match, so that every pattern which matches is seen to. */
static bool match_all(const struct globs *globs, const char *text, bool (*matches)(struct glob, const char *))
{
    bool any = false;
    FOR_EACH_ROW (struct pattern, pattern, globs->patterns)
        if ((!any || !pattern->has_matched) && matches(glob_of(pattern->text), text))
            any = pattern->has_matched = true;
    return any;
}

bool globs_match(const struct globs *globs, const char *text)
{
    return match_all(globs, text, glob_matches_text);
}

bool globs_match_function(const struct globs *globs, const struct symbol *symbol)
{
    bool any = match_all(globs, symbol->name, name_matches);
    for (char **alias = symbol->aliases; alias && *alias; alias++)
        any |= match_all(globs, *alias, name_matches);
    if (!globs->has_parameters)
        return any;
    /* People leave out the return type, and what follows the parameters. */
    const char *start = strstr(symbol->signature, symbol->name);
    start = start ? start : symbol->signature;
    const char *end = strrchr(start, ')');
    g_autofree char *call = g_strndup(start, end ? end + 1 - start : 0);
    any |= globs_match(globs, symbol->signature);
    any |= match_all(globs, start, glob_matches_name);
    return (end && match_all(globs, call, glob_matches_name)) || any;
}

bool globs_match_just(const struct globs *globs, const char *name)
{
    return globs && match_all(globs, name, glob_matches_name);
}

/* A stray comma is no pattern. */
char *globs_unmatched(const struct globs *globs)
{
    GString *list = NULL;
    FOR_EACH_ROW (const struct pattern, pattern, globs ? globs->patterns : NULL)
        if (!pattern->has_matched && (*pattern->text || globs->patterns->len == 1))
            list = g_string_append(list ? g_string_append_c(list, ',') : g_string_new(NULL), pattern->text);
    return list ? g_string_free(list, FALSE) : NULL;
}
