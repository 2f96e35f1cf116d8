#include "common/syntax.h"

#include <stdbool.h>

const char *syntax_after_prefix(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (*text != *prefix)
            return NULL;
    return text;
}

const char *syntax_without_prefix(const char *text, const char *prefix)
{
    const char *rest = syntax_after_prefix(text, prefix);
    return rest ? rest : text;
}

size_t syntax_token_bytes(const char *at)
{
    /* Longest first. Arrays need no relocation, which the library may not have had when it first runs. */
    static const char operators[][4] = {"<=>", "<<=", ">>=", "->*", "<<", ">>",
                                        "<=",  ">=",  "->",  "()",  "<",  ">"};
    const char *sign = syntax_after_prefix(at, "operator");
    for (size_t i = 0; sign && i < sizeof operators / sizeof *operators; i++) {
        const char *end = syntax_after_prefix(sign, operators[i]);
        if (end)
            return (size_t)(end - at);
    }
    if (syntax_after_prefix(at, "->"))
        return 2;
    bool is_bracket = *at == '<' || *at == '>' || *at == '(' || *at == ')' || *at == '{' || *at == '}';
    return is_bracket ? 0 : 1;
}

/* Within round brackets `<` may be a comparison, so there only they count. */
const char *syntax_skip(const char *at)
{
    int round = 0, other = 0;
    do {
        size_t bytes = syntax_token_bytes(at);
        if (!bytes && (*at == '(' || *at == ')'))
            round += *at == '(' ? 1 : -1;
        else if (!bytes && round == 0)
            other += *at == '<' || *at == '{' ? 1 : -1;
        at += bytes ? bytes : 1;
    } while (*at && (round > 0 || other > 0));
    return at;
}

const char *syntax_after_scope(const char *name)
{
    /* The scopes in `operator std::string` are the type's. */
    if (syntax_after_prefix(name, "operator "))
        return NULL;
    for (const char *at = name; *at; at = syntax_skip(at))
        if (at[0] == ':' && at[1] == ':')
            return at + 2;
    return NULL;
}
