#include "symbolizer/model/tags.h"

#include <string.h>

GStrv tags_parse(const char *list, size_t bytes)
{
    g_autoptr(GStrvBuilder) tags = g_strv_builder_new();
    bool any = false;
    for (const char *end = list + bytes;;) {
        const char *value = memchr(list, '\0', (size_t)(end - list));
        const char *last = value ? memchr(value + 1, '\0', (size_t)(end - value - 1)) : NULL;
        if (!last || (value[1] != DUMP_TAG_TEXT && value[1] != DUMP_TAG_NUMBER))
            return any ? g_strv_builder_end(tags) : NULL;
        g_autofree char *name = text_clean(list), *text = text_clean(value + 1);
        g_strv_builder_add_many(tags, name, text, NULL);
        any = true;
        list = last + 1;
    }
}

#define FOR_EACH_TAG(tag, tags)                                                                              \
    for (char *const *(tag) = (tags); (tag) && (tag)[0] && (tag)[1]; (tag) += 2)                             \
        if (*(tag)[0] && *(tag)[1])

json_object *tags_json(char *const *tags)
{
    json_object *object = json_object_new_object();
    FOR_EACH_TAG(tag, tags)
    json_object_object_add(object, tag[0],
                           *tag[1] == DUMP_TAG_NUMBER
                               ? json_object_new_int64(g_ascii_strtoll(tag[1] + 1, NULL, 10))
                               : json_text(g_utf8_next_char(tag[1])));
    return object;
}

char *tags_words(char *const *tags)
{
    GString *words = g_string_new(NULL);
    FOR_EACH_TAG(tag, tags)
    g_string_append_printf(words, "%s%s=%s", words->len ? ", " : "", tag[0], g_utf8_next_char(tag[1]));
    return g_string_free(words, FALSE);
}
