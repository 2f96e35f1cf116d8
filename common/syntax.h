/* The syntax of a demangled C++ name: its brackets, scopes and operators. This is just enough to tell the
 * `::` and `,` that divide a name or a list from those inside `<...>`, `(...)` and `{...}`.
 *
 * The library and the reader both use it, so it calls nothing, allocates nothing and is
 * async-signal-safe. Any text is valid input: a bracket that is not closed runs to the end. */
#ifndef CYGPROF_COMMON_SYNTAX_H
#define CYGPROF_COMMON_SYNTAX_H

#include <stddef.h>

/* Returns what follows `prefix` at `text`, or NULL if `text` does not start with it. */
const char *syntax_after_prefix(const char *text, const char *prefix);

/* The same, but `text` itself if it does not. */
const char *syntax_without_prefix(const char *text, const char *prefix);

/* The length of the token at `at`, or 0 if it is a bracket. Most tokens are one byte. `operator<<` and
 * `->` are one token each, so that their characters are not taken for brackets. */
size_t syntax_token_bytes(const char *at);

/* Returns what follows the token at `at`, or the partner of the bracket that opens there. */
const char *syntax_skip(const char *at);

/* Returns what follows the first `::` outside brackets, or NULL if there is none. */
const char *syntax_after_scope(const char *name);

#endif
