/* Reads durations, and CYGPROF_SLOWER_THAN's list of them. The library does so, and `cygprof ctl` before it
 * passes one on. */
#ifndef CYGPROF_FORMAT_DURATION_H
#define CYGPROF_FORMAT_DURATION_H

#include <stddef.h>

#include "format/percent.h"

#define DURATION_MOST_NS (UINT64_C(24) * 3600 * 1000000000)

/* What follows `word`, which is in lower case, and any spaces; NULL unless that is a comma or the end. */
static inline const char *duration_after_word(const char *text, const char *word)
{
    for (; *word; text++, word++)
        if ((*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text) != *word)
            return NULL;
    text = percent_skip_spaces(text);
    return !*text || *text == ',' ? text : NULL;
}

/* "10us", "10 µs", "1.5 MS" or "2 sec", up to a day. Returns the comma or the end that follows it, or NULL.
 */
static inline const char *duration_read(const char *text, uint64_t *ns)
{
    static const struct {
        char name[8];
        uint64_t ns;
    } units[] = {{"ns", 1},
                 {"nsec", 1},
                 {"us", 1000},
                 {"\u00b5s", 1000},
                 {"\u03bcs", 1000},
                 {"usec", 1000},
                 {"ms", 1000000},
                 {"msec", 1000000},
                 {"s", 1000000000},
                 {"sec", 1000000000},
                 {"min", UINT64_C(60000000000)}};
    const char *at = percent_skip_spaces(text);
    uint64_t whole = 0;
    uint64_t millionths = 0;
    bool has_digits = false;
    for (; *at >= '0' && *at <= '9' && whole <= DURATION_MOST_NS; at++, has_digits = true)
        whole = whole * 10 + (uint64_t)(*at - '0');
    at += *at == '.';
    for (uint64_t scale = 100000; *at >= '0' && *at <= '9'; at++, scale /= 10, has_digits = true)
        millionths += (uint64_t)(*at - '0') * scale;
    for (size_t i = 0; has_digits && i < sizeof units / sizeof *units; i++) {
        const char *end = duration_after_word(percent_skip_spaces(at), units[i].name);
        if (end && whole <= DURATION_MOST_NS / units[i].ns) {
            *ns = whole * units[i].ns + millionths * units[i].ns / 1000000;
            return end;
        }
    }
    return NULL;
}

/* One GLOBS=DURATION. The names may themselves hold commas and equals signs. */
struct duration_rule {
    const char *globs;
    size_t globs_bytes;
    uint64_t ns;
};

/* Reads the rule at `*list` and moves past it. Returns false, and moves nothing, if there is none. */
static inline bool duration_next_rule(const char **list, struct duration_rule *rule)
{
    rule->globs = percent_skip_spaces(*list);
    for (const char *at = rule->globs; *at; at++) {
        const char *after = *at == '=' ? percent_skip_spaces(at + 1) : "";
        if ((*after < '0' || *after > '9') && *after != '.')
            continue;
        const char *end = duration_read(after, &rule->ns);
        if (!end || at == rule->globs)
            return false;
        rule->globs_bytes = (size_t)(at - rule->globs);
        *list = end + (*end == ',');
        return true;
    }
    return false;
}

/* An empty list is valid, and so is "off". */
static inline bool duration_rules_are_valid(const char *list)
{
    struct duration_rule rule;
    const char *after_off = duration_after_word(percent_skip_spaces(list), "off");
    while (duration_next_rule(&list, &rule))
        after_off = NULL;
    return !*percent_skip_spaces(after_off ? after_off : list);
}

#endif
