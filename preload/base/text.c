#include "preload/base/text.h"

static const char digits[] = "0123456789abcdef";

struct text text_in(char *buffer, size_t capacity)
{
    buffer[0] = '\0';
    return (struct text){.chars = buffer, .capacity = capacity};
}

void text_add_bytes(struct text *text, const char *bytes, size_t count)
{
    size_t room = text->capacity - 1 - text->length;
    if (count > room) {
        count = room;
        text->overflowed = true;
    }
    __builtin_memcpy(text->chars + text->length, bytes, count);
    text->length += count;
    text->chars[text->length] = '\0';
}

void text_add(struct text *text, const char *string)
{
    text_add_bytes(text, string, text_length(string));
}

const char *text_add_entry(struct text *text, const char *string)
{
    const char *start = text->chars + text->length;
    text_add_bytes(text, string, text_length(string) + 1);
    return start;
}

void text_add_number(struct text *text, uint64_t number, unsigned radix, unsigned least_digits)
{
    char buffer[64];
    size_t count = 0;
    do {
        buffer[sizeof buffer - ++count] = digits[number % radix];
        number /= radix;
    } while (number || count < least_digits);
    text_add_bytes(text, buffer + sizeof buffer - count, count);
}

void text_add_path(struct text *text, const char *folder, const char *path)
{
    if (path[0] != '/') {
        text_add(text, folder);
        if (text->length && text->chars[text->length - 1] != '/')
            text_add(text, "/");
    }
    const char *bare = text_after(path, "./");
    text_add(text, bare ? bare : path);
}

size_t text_length(const char *string)
{
    size_t length = 0;
    while (string[length])
        length++;
    return length;
}

bool text_equal(const char *a, const char *b)
{
    const char *rest = text_after(a, b);
    return rest && !*rest;
}

bool text_bytes_equal(const void *a, const void *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (((const char *)a)[i] != ((const char *)b)[i])
            return false;
    return true;
}

const char *text_after(const char *string, const char *prefix)
{
    while (*prefix)
        if (*string++ != *prefix++)
            return NULL;
    return string;
}

const char *text_base_name(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return name;
}

uint64_t text_read_number(const char **string, unsigned radix)
{
    uint64_t number = 0;
    for (;; ++*string) {
        unsigned digit = 0;
        while (digit < radix && digits[digit] != **string)
            digit++;
        if (digit == radix || number > (UINT64_MAX - digit) / radix)
            return number;
        number = number * radix + digit;
    }
}

uint64_t text_hash(uint64_t hash, const char *text)
{
    do
        hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    while (*text++);
    return hash;
}
