/* Values for json-c, in the forms that all of cygprof's JSON has. A NULL json_object is JSON's null, and so
 * is what these give for a NULL text or a NAN. An object takes its values, but only borrows its keys. */
#ifndef CYGPROF_BASE_JSON_H
#define CYGPROF_BASE_JSON_H

#include <json.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

json_object *json_text(const char *text);
json_object *json_texts(char *const *texts, size_t count);
/* To the nearest whole nanosecond. */
json_object *json_ns(double ns);
/* To four digits. */
json_object *json_rounded(double value);

void json_put(json_object *object, const char *key, json_object *value);

#define json_put_text(object, key, text) json_put(object, key, json_text(text))
#define json_put_ns(object, key, ns) json_put(object, key, json_ns(ns))
#define json_put_rounded(object, key, value) json_put(object, key, json_rounded(value))
#define json_put_count(object, key, count) json_put(object, key, json_object_new_uint64(count))
#define json_put_flag(object, key, flag) json_put(object, key, json_object_new_boolean(flag))

/* On one line. The text lasts as long as the value. */
const char *json_string(json_object *value);
/* Writes `before` and then the value, and frees that. */
void json_write(FILE *out, const char *before, json_object *value);

#endif
