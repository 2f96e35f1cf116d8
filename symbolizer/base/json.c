#include "symbolizer/base/json.h"

#include <glib.h>
#include <math.h>

#include "symbolizer/base/numbers.h"

json_object *json_text(const char *text)
{
    return text ? json_object_new_string(text) : NULL;
}

json_object *json_texts(char *const *texts, size_t count)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < count; i++)
        json_object_array_add(array, json_text(texts[i]));
    return array;
}

json_object *json_ns(double ns)
{
    return isnan(ns) ? NULL : json_object_new_uint64(number_round(ns));
}

json_object *json_rounded(double value)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(digits, sizeof digits, "%.4g", value);
    return isfinite(value) ? json_object_new_double_s(value, digits) : NULL;
}

void json_put(json_object *object, const char *key, json_object *value)
{
    json_object_object_add_ex(object, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT);
}

const char *json_string(json_object *value)
{
    return json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE);
}

void json_write(FILE *out, const char *before, json_object *value)
{
    (void)fputs(before, out);
    (void)fputs(json_string(value), out);
    json_object_put(value);
}
