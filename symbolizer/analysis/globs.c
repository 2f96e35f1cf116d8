#include "symbolizer/analysis/globs.h"

#include <string.h>

#include "symbolizer/base/scratch.h"
#include "symbolizer/base/text.h"
#include "symbolizer/symbols/names.h"

/* Real names have far fewer; this keeps a hostile one from costing its length squared. */
enum { MAX_SCOPES = 16 };

static char *without_spaces(const char *text, size_t bytes)
{
    char *result = SCRATCH_NEW(char, bytes + 1), *end = result;
    for (size_t i = 0; i < bytes; i++)
        if (text[i] != ' ')
            *end++ = text[i];
    *end = '\0';
    return result;
}

static void add_list(struct globs *globs, const char *list)
{
    for (const char *end;; list = end + 1) {
        end = name_list_item_end(list);
        g_autofree char *pattern = without_spaces(list, end - list);
        g_ptr_array_add(globs->patterns, g_pattern_spec_new(pattern));
        if (!*end)
            return;
    }
}

struct globs *globs_new(char *const *lists)
{
    if (!lists)
        return NULL;
    struct globs *globs = g_new(struct globs, 1);
    g_autofree char *joined = g_strjoinv(",", (char **)lists);
    globs->typed = text_clean(joined);
    globs->has_parameters = strchr(joined, '(');
    globs->patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_pattern_spec_free);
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
    g_autofree char *compact = without_spaces(text, strlen(text));
    for (unsigned i = 0; i < globs->patterns->len; i++)
        if (g_pattern_spec_match_string(globs->patterns->pdata[i], compact))
            return true;
    return false;
}

static bool match_in_any_scope(const struct globs *globs, const char *name)
{
    for (int i = 0; name && i < MAX_SCOPES; i++, name = name_after_scope(name))
        if (globs_match(globs, name))
            return true;
    return false;
}

static bool match_name(const struct globs *globs, const char *name)
{
    if (match_in_any_scope(globs, name))
        return true;
    g_autofree char *bare = strchr(name, '<') ? name_without_templates(name, "") : NULL;
    return match_in_any_scope(globs, bare);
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
