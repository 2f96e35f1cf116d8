#include "preload/patch/globs.h"

#include "preload/base/text.h"

/* The length of the operator's name at `at`, whose brackets are none; else 1. */
static size_t word_bytes(const char *at)
{
    const char *end = text_after(at, "operator");
    if (!end)
        return 1;
    if (end[0] == '(' && end[1] == ')')
        return (size_t)(end + 2 - at);
    while (*end == '<' || *end == '>' || *end == '=' || *end == '-')
        end++;
    return (size_t)(end - at);
}

/* What follows the character, operator or whole bracket at `at`. */
static const char *after_unit(const char *at)
{
    int depth = 0;
    do {
        depth += (*at == '<' || *at == '(' || *at == '{') - (*at == '>' || *at == ')' || *at == '}');
        at += word_bytes(at);
    } while (*at && depth > 0);
    return at;
}

/* Steps over what does not count in the name that starts at `start`. */
static const char *significant(const char *at, const char *start, bool without_templates)
{
    for (;;) {
        bool follows_operator = false;
        for (size_t back = 8; back <= 10 && back <= (size_t)(at - start); back++)
            follows_operator |= word_bytes(at - back) > back;
        if (*at == ' ')
            at++;
        else if (*at == '<' && without_templates && !follows_operator)
            at = after_unit(at);
        else if (text_after(at, "[abi:"))
            while (*at && *at++ != ']')
                ;
        else
            return at;
    }
}

static bool matches(const char *pattern, const char *end, const char *name, bool without_templates)
{
    const char *start = name;
    const char *after_star = NULL;
    const char *retry = NULL;
    for (;;) {
        name = significant(name, start, without_templates);
        while (pattern < end && *pattern == ' ')
            pattern++;
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (!*name) {
            return pattern == end;
        } else if (pattern < end && (*pattern == '?' || *pattern == *name)) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = retry = significant(retry + 1, start, without_templates);
        } else {
            return false;
        }
    }
}

bool globs_match_one(const char *pattern, const char *end, const char *name)
{
    return matches(pattern, end, name, false);
}

/* Returns NULL if `name` has no scope. */
static const char *after_scope(const char *name)
{
    for (; *name; name = after_unit(name))
        if (name[0] == ':' && name[1] == ':')
            return name + 2;
    return NULL;
}

bool globs_match(const char *list, const char *name)
{
    for (const char *end = list; *end; list = end + 1) {
        for (end = list; *end && *end != ',';)
            end = after_unit(end);
        for (const char *rest = name; rest && end > list; rest = after_scope(rest))
            if (matches(list, end, rest, false) || matches(list, end, rest, true))
                return true;
    }
    return false;
}
