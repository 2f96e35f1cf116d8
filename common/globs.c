#include "common/globs.h"

#include "common/plumbing.h"
#include "common/syntax.h"

/* Real names have far fewer. The limit keeps a damaged one from costing its length squared. */
enum { MAX_SCOPES = 64 };

struct glob glob_of(const char *text)
{
    struct glob glob = {text, text};
    while (*glob.end)
        glob.end++;
    return glob;
}

/* The comma of a final `operator,` is part of the name. */
static bool is_separator(struct glob list, const char *at)
{
    const ptrdiff_t keyword_bytes = sizeof "operator" - 1;
    return *at == ',' && !(at + 1 == list.end && at - list.start >= keyword_bytes &&
                           syntax_after_prefix(at - keyword_bytes, "operator"));
}

bool glob_next(struct glob *list, struct glob *pattern)
{
    if (!list->start)
        return false;
    const char *at = list->start;
    while (at < list->end && !is_separator(*list, at))
        at = syntax_skip(at);
    *pattern = (struct glob){list->start, at < list->end ? at : list->end};
    list->start = at < list->end ? at + 1 : NULL;
    while (pattern->start < pattern->end && *pattern->start == ' ')
        pattern->start++;
    while (pattern->start < pattern->end && pattern->end[-1] == ' ')
        pattern->end--;
    return true;
}

/* Whether the `<` at `at` is part of an operator's name, in the text that begins at `start`. */
static bool is_in_operator(const char *at, const char *start)
{
    for (size_t back = sizeof "operator" - 1; back < sizeof "operator<"; back++)
        if (back <= (size_t)(at - start) && syntax_token_bytes(at - back) > back)
            return true;
    return false;
}

static bool is_mark(const char *at)
{
    static const char marks[][sizeof "†"] = {"†", "∥", "↻", "≈"};
    for (size_t i = 0; *at == marks[0][0] && i < sizeof marks / sizeof *marks; i++)
        if (syntax_after_prefix(at, marks[i]))
            return true;
    return false;
}

/* Steps over what does not count, in the text that begins at `start`. */
static const char *next_significant(const char *at, const char *start, bool skips_templates)
{
    for (;;) {
        if (*at == ' ')
            at++;
        else if (is_mark(at))
            at += sizeof "†" - 1;
        else if (*at == '<' && skips_templates && !is_in_operator(at, start))
            at = syntax_skip(at);
        else if (*at == '[' && syntax_after_prefix(at, "[abi:"))
            while (*at && *at++ != ']')
                ;
        else
            return at;
    }
}

static const char *after_character(const char *at)
{
    do
        at++;
    while (((unsigned char)*at & 0xc0) == 0x80);
    return at;
}

/* On a mismatch the last `*` takes one more character. Earlier stars need never be tried again, because
 * whatever they could take, the last one can. */
static bool matches(struct glob pattern, const char *text, bool skips_templates)
{
    const char *want = pattern.start, *at = text;
    const char *after_star = NULL, *retry = NULL;
    for (;;) {
        at = next_significant(at, text, skips_templates);
        want = next_significant(want, pattern.start, false);
        bool wants_more = want < pattern.end;
        if (wants_more && (*want == '*' || syntax_after_prefix(want, "…"))) {
            after_star = want = *want == '*' ? want + 1 : syntax_after_prefix(want, "…");
            retry = at;
        } else if (!*at || (!wants_more && syntax_after_prefix(at, PLUMBING_STEP))) {
            return !wants_more;
        } else if (wants_more && (*want == '?' || *want == *at)) {
            at = *want++ == '?' ? after_character(at) : at + 1;
        } else if (after_star) {
            want = after_star;
            at = retry = next_significant(after_character(retry), text, skips_templates);
        } else {
            return false;
        }
    }
}

bool glob_matches_text(struct glob pattern, const char *text)
{
    return matches(pattern, text, false);
}

bool glob_matches_name(struct glob pattern, const char *name)
{
    if (pattern.start == pattern.end)
        return false;
    /* The mark of a partial row, which no destructor is written with; and the place of whole scopes. */
    pattern.start = syntax_without_prefix(syntax_without_prefix(pattern.start, "~ "), "…");
    for (int i = 0; name && i < MAX_SCOPES; i++, name = syntax_after_scope(name))
        if (matches(pattern, name, false) || matches(pattern, name, true))
            return true;
    return false;
}

bool glob_list_matches_name(struct glob list, const char *name)
{
    for (struct glob pattern; glob_next(&list, &pattern);)
        if (glob_matches_name(pattern, name))
            return true;
    return false;
}

struct glob glob_take_library(struct glob *pattern)
{
    for (const char *at = pattern->start; at < pattern->end; at++) {
        if (*at == '@') {
            struct glob library = {at + 1, pattern->end};
            pattern->end = at;
            return library;
        }
    }
    return (struct glob){0};
}

/* The library and the loader serve the hooks. The unwinder runs on after the library has ended its calls. */
static bool is_never_patched(const char *file_name)
{
    return syntax_after_prefix(file_name, "libcygprof.so") ||
           syntax_after_prefix(file_name, "ld-linux-x86-64.so") ||
           syntax_after_prefix(file_name, "libgcc_s.so");
}

void glob_list_for_module(struct glob list, const char *file_name, bool is_program, char *own)
{
    char *end = own;
    for (struct glob pattern; !is_never_patched(file_name) && glob_next(&list, &pattern);) {
        struct glob library = glob_take_library(&pattern);
        if (!(library.start ? glob_matches_text(library, file_name) : is_program))
            continue;
        if (end != own)
            *end++ = ',';
        while (pattern.start < pattern.end)
            *end++ = *pattern.start++;
    }
    *end = '\0';
}
