#include "symbolizer/export/formats.h"

#include "common/globs.h"
#include "symbolizer/base/error.h"
#include "symbolizer/base/text.h"

const struct format *const FORMATS[] = {
    &FORMAT_TEXT,  &FORMAT_CSV,       &FORMAT_JSON,   &FORMAT_HTML, &FORMAT_CHROME,
    &FORMAT_PPROF, &FORMAT_CALLGRIND, &FORMAT_FOLDED, &FORMAT_DOT,  &FORMAT_PROMETHEUS,
    NULL};

const struct format *format_find(const char *name, const char *output, GError **error)
{
    g_autofree char *file = g_ascii_strdown(output ? text_base_name(output) : "", -1);
    g_autoptr(GString) names = g_string_new(NULL);
    const struct format *found = name ? NULL : &FORMAT_TEXT;
    /* The last match decides, so a.trace.json is a timeline and not JSON. */
    for (const struct format *const *format = FORMATS; *format; format++) {
        if (name ? g_ascii_strcasecmp(name, (*format)->name) == 0
                 : glob_list_matches_name(glob_of((*format)->files), file))
            found = *format;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", (*format)->name);
    }
    if (!found)
        error_set(error, "there is no format '%s'. --format takes: %s.", name, names->str);
    return found;
}
