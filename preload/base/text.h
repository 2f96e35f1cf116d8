/* Strings without libc, whose routines the program may have replaced. All are async-signal-safe. */
#ifndef CYGPROF_BASE_TEXT_H
#define CYGPROF_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A C string being built in the caller's buffer. What does not fit is dropped, and `overflowed` set. */
struct text {
    char *chars;
    size_t capacity;
    size_t length;
    bool overflowed;
};

struct text text_in(char *buffer, size_t capacity);
void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const char *bytes, size_t count);
/* Pads with zeros to `least_digits`. */
void text_add_number(struct text *text, uint64_t number, unsigned radix, unsigned least_digits);
/* Adds `path`, made absolute against `folder`. */
void text_add_path(struct text *text, const char *folder, const char *path);

/* Adds `string` with its NUL, and returns where the copy starts. */
const char *text_add_entry(struct text *text, const char *string);

size_t text_length(const char *string);
/* Adds `text` to a hash. */
uint64_t text_hash(uint64_t hash, const char *text);
bool text_equal(const char *a, const char *b);
bool text_bytes_equal(const void *a, const void *b, size_t count);
/* What follows `prefix` in `string`, or NULL if it does not start so. */
const char *text_after(const char *string, const char *prefix);
const char *text_base_name(const char *path);
/* Reads digits in lower case, and moves `*string` past them. Stops before the number would overflow. */
uint64_t text_read_number(const char **string, unsigned radix);

#endif
