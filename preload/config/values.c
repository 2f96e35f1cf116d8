#include "preload/config/values.h"

#include <stddef.h>

#include "format/percent.h"
#include "preload/base/text.h"

struct unit {
    const char *name;
    uint64_t scale;
};

bool value_is(const char *text, const char *word)
{
    for (text = percent_skip_spaces(text); *word; text++, word++)
        if ((*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text) != *word)
            return false;
    return !*percent_skip_spaces(text);
}

/* The unit that `text` names, in a list that ends with a NULL name; or NULL. */
static const struct unit *find_unit(const char *text, const struct unit *units)
{
    for (; units->name; units++)
        if (value_is(text, units->name))
            return units;
    return NULL;
}

bool value_switch(const char *text, bool *on)
{
    static const struct unit words[] = {{"on", 1}, {"yes", 1}, {"true", 1},  {"1", 1}, {"off", 0},
                                        {"no", 0}, {"0", 0},   {"false", 0}, {NULL, 0}};
    const struct unit *word = find_unit(text, words);
    if (word)
        *on = word->scale;
    return word;
}

/* A decimal number and its unit, in integers: floating point would raise the program's flags. */
static bool read_quantity(const char *text, const struct unit *units, uint64_t *result)
{
    const char *start = percent_skip_spaces(text);
    const char *at = start;
    uint64_t whole = text_read_number(&at, 10);
    bool has_digits = at > start;
    uint64_t fraction = 0;
    uint64_t divisor = 1;
    if (*at == '.') {
        for (at++; *at >= '0' && *at <= '9'; at++) {
            has_digits = true;
            if (divisor < 1000000) {
                fraction = fraction * 10 + (uint64_t)(*at - '0');
                divisor *= 10;
            }
        }
    }
    const struct unit *unit = find_unit(at, units);
    if (!has_digits || !unit || whole >= UINT64_MAX / unit->scale)
        return false;
    *result = whole * unit->scale + fraction * unit->scale / divisor;
    return true;
}

bool value_size(const char *text, uint64_t *bytes)
{
    static const struct unit units[] = {{"", 1},
                                        {"b", 1},
                                        {"bytes", 1},
                                        {"k", 1 << 10},
                                        {"kb", 1 << 10},
                                        {"kib", 1 << 10},
                                        {"m", 1 << 20},
                                        {"mb", 1 << 20},
                                        {"mib", 1 << 20},
                                        {"g", 1 << 30},
                                        {"gb", 1 << 30},
                                        {"gib", 1 << 30},
                                        {"t", UINT64_C(1) << 40},
                                        {"tb", UINT64_C(1) << 40},
                                        {"tib", UINT64_C(1) << 40},
                                        {NULL, 0}};
    return read_quantity(text, units, bytes);
}
