#include "symbolizer/symbols/names.h"

#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <pthread.h>

#include "common/plumbing.h"
#include "common/syntax.h"
#include "symbolizer/base/text.h"

enum {
    SYMBOL_MAX_BYTES = 8192, /* to demangle in full */
    OUTLINE_MAX_BYTES = 1 << 20,
    OUTLINE_STACK_PER_BYTE = 512,
    OUTLINE_MAX_PARTS = 256,
    SUFFIX_MAX_BYTES = 32,
    NAME_MAX_BYTES = 16384,
    DEMANGLER_MAX_SCOPES = 1 << 15
};

struct sink {
    GString *text;
    jmp_buf full;
};

/* Back-references let a short symbol expand without bound. The demanglers that take a callback keep
 * their state on the stack, so it is safe to jump out of them. */
static void add_piece(const char *piece, size_t bytes, void *data)
{
    struct sink *sink = data;
    g_string_append_len(sink->text, piece, (gssize)bytes);
    if (sink->text->len > NAME_MAX_BYTES)
        longjmp(sink->full, 1);
}

/* libiberty's own limit refuses symbols over 1 KiB, which real templates exceed. Without it, its stack
 * grows with the length, and with the number of templates times the number of references. */
static bool fits_demangler_stack(const char *symbol)
{
    size_t templates = 0, references = 0, bytes = 0;
    for (; symbol[bytes]; bytes++) {
        templates += symbol[bytes] == 'I';
        references += symbol[bytes] == 'R' || symbol[bytes] == 'O';
    }
    return bytes < SYMBOL_MAX_BYTES && templates * references <= DEMANGLER_MAX_SCOPES;
}

static bool demangle_into(struct sink *sink, const char *symbol, int options)
{
    if (setjmp(sink->full)) {
        g_string_append(sink->text, "...");
        return true;
    }
    /* Rust's older scheme is also valid C++, so it goes first. */
    if (rust_demangle_callback(symbol, options, add_piece, sink))
        return true;
    g_string_truncate(sink->text, 0);
    int limit = fits_demangler_stack(symbol) ? DMGL_NO_RECURSE_LIMIT : 0;
    return g_str_has_prefix(symbol, "_Z") &&
           cplus_demangle_v3_callback(symbol, options | limit, add_piece, sink);
}

static char *demangle(const char *symbol, int options)
{
    struct sink sink = {.text = g_string_new(NULL)};
    bool demangled = demangle_into(&sink, symbol, options);
    return g_string_free(sink.text, !demangled || sink.text->len == 0);
}

/* Puts an ellipsis in place of the template arguments of a name and of its scopes. */
static void prune(struct demangle_component *name, struct demangle_component *ellipsis)
{
    struct demangle_component *parts[OUTLINE_MAX_PARTS] = {name};
    for (int i = 0, count = 1; i < count && count + 2 <= OUTLINE_MAX_PARTS; i++) {
        /* The parameters of the function around a lambda could name those arguments. */
        if (parts[i]->type == DEMANGLE_COMPONENT_TYPED_NAME)
            *parts[i] = *parts[i]->u.s_binary.left;
        enum demangle_component_type type = parts[i]->type;
        bool is_scoped = type == DEMANGLE_COMPONENT_QUAL_NAME || type == DEMANGLE_COMPONENT_LOCAL_NAME;
        if (type == DEMANGLE_COMPONENT_TEMPLATE)
            parts[i]->u.s_binary.right = ellipsis;
        else if (is_scoped)
            parts[count++] = parts[i]->u.s_binary.right;
        if (is_scoped || type == DEMANGLE_COMPONENT_TEMPLATE || type == DEMANGLE_COMPONENT_TAGGED_NAME ||
            type == DEMANGLE_COMPONENT_CONST_THIS)
            parts[count++] = parts[i]->u.s_binary.left;
    }
}

static void print_tree(struct sink *sink, struct demangle_component *tree)
{
    if (!setjmp(sink->full) && !cplus_demangle_print_callback(DMGL_ANSI, tree, add_piece, sink))
        g_string_truncate(sink->text, 0);
}

static void *write_outline(void *symbol)
{
    g_autofree void *memory = NULL;
    struct demangle_component ellipsis = {0}, *tree = cplus_demangle_v3_components(
                                                  symbol, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, &memory);
    struct sink sink = {.text = g_string_new(NULL)};
    if (tree && cplus_demangle_fill_name(&ellipsis, "…", sizeof "…" - 1)) {
        prune(tree, &ellipsis);
        print_tree(&sink, tree);
    }
    return g_string_free(sink.text, sink.text->len == 0);
}

/* For a C++ symbol too large to print: its name without template arguments, as in Box<…>::area; or NULL. The
 * parser may recurse once for each byte, so it runs on a thread whose stack has room for that. */
static char *outline(const char *symbol)
{
    size_t bytes = strnlen(symbol, OUTLINE_MAX_BYTES);
    void *name = NULL;
    pthread_t thread;
    pthread_attr_t attributes;
    if (bytes == OUTLINE_MAX_BYTES || !g_str_has_prefix(symbol, "_Z") || pthread_attr_init(&attributes))
        return NULL;
    if (!pthread_attr_setstacksize(&attributes, OUTLINE_MAX_BYTES + bytes * OUTLINE_STACK_PER_BYTE) &&
        !pthread_create(&thread, &attributes, write_outline, (void *)symbol))
        pthread_join(thread, &name);
    pthread_attr_destroy(&attributes);
    return name;
}

/* Returns NULL if it is not mangled. */
static char *demangle_any_size(const char *symbol, int options)
{
    char *whole = strnlen(symbol, SYMBOL_MAX_BYTES) < SYMBOL_MAX_BYTES ? demangle(symbol, options) : NULL;
    bool is_usable = whole && ((options & DMGL_PARAMS) || strlen(whole) <= NAME_MAX_BYTES);
    char *shorter = is_usable ? NULL : outline(symbol);
    if (shorter)
        g_free(whole);
    return shorter ? shorter : whole;
}

static void drop_abi_tags(char *name)
{
    for (char *tag = name, *end; (tag = strstr(tag, "[abi:")) && (end = strchr(tag, ']'));)
        memmove(tag, end + 1, strlen(end + 1) + 1);
}

char *name_from_symbol(const char *symbol)
{
    g_autofree char *bounded = g_strndup(symbol, strnlen(symbol, SYMBOL_MAX_BYTES));
    g_autofree char *name = demangle_any_size(symbol, DMGL_ANSI);
    if (name)
        drop_abi_tags(name);
    else if (*bounded && *bounded != '.')
        bounded[1 + strcspn(bounded + 1, ".@")] = '\0';
    /* The body of an OpenMP construct is called in its own right, not in place of its function. */
    const char *outlined = g_strstr_len(symbol, SYMBOL_MAX_BYTES, "._omp_fn.");
    g_autofree char *suffix = g_strndup(outlined ? outlined : "", SUFFIX_MAX_BYTES);
    g_autofree char *whole = g_strconcat(name ? name : bounded, outlined == symbol ? "" : suffix, NULL);
    return text_clean(whole);
}

char *name_signature(const char *symbol)
{
    g_autofree char *bounded = g_strndup(symbol, strnlen(symbol, SYMBOL_MAX_BYTES));
    g_autofree char *signature = demangle_any_size(symbol, DMGL_ANSI | DMGL_PARAMS);
    return text_clean(signature ? signature : bounded);
}

char *name_as_shown(const char *name)
{
    size_t capacity = strlen(name) + PLUMBING_EXTRA_BYTES;
    g_autofree char *shown = g_malloc(capacity);
    return g_strdup(plumbing_show(name, shown, capacity) ? shown : name);
}

bool name_matches(struct glob pattern, const char *name)
{
    if (glob_matches_name(pattern, name))
        return true;
    g_autofree char *shown = name_as_shown(name);
    return !g_str_equal(shown, name) && glob_matches_name(pattern, shown);
}

bool name_matches_list(struct glob list, const char *name)
{
    if (glob_list_matches_name(list, name))
        return true;
    g_autofree char *shown = name_as_shown(name);
    return !g_str_equal(shown, name) && glob_list_matches_name(list, shown);
}

/* Puts `stand_in` in place of each outermost bracket that opens with `opener`. */
static char *replace_brackets(const char *name, char opener, const char *stand_in)
{
    GString *result = g_string_new(NULL);
    for (const char *at = name; *at;) {
        bool replaced = *at == opener && at[1] != ')' && !g_str_has_prefix(at, "(anon");
        const char *end = replaced ? syntax_skip(at) : at + MAX(syntax_token_bytes(at), 1);
        if (replaced)
            g_string_append(result, stand_in);
        else
            g_string_append_len(result, at, end - at);
        at = end;
    }
    return g_strchomp(g_string_free(result, FALSE));
}

char *name_without_templates(const char *name, const char *stand_in)
{
    return replace_brackets(name, '<', stand_in);
}

/* Without the scope before it, such a name says nothing. */
static bool needs_its_scope(const char *name)
{
    return g_str_has_prefix(name, "operator()") ||
           (g_str_has_prefix(name, "lambda") && strchr("#:< ", name[strlen("lambda")]));
}

char *name_shorten(const char *name, int width)
{
    if (text_width(name) <= width)
        return g_strdup(name);
    g_autofree char *marked = name_without_templates(name, "<…>");
    if (text_width(marked) <= width)
        return g_steal_pointer(&marked);

    g_autofree char *bare = name_without_templates(name, "");
    g_autofree char *plain = replace_brackets(bare, '(', "(…)");
    const char *rest = plain;
    int left = text_width(plain);
    for (const char *next;
         left + (rest != plain) > width && (next = syntax_after_scope(rest)) && !needs_its_scope(next);
         rest = next) {
        g_autofree char *scope = g_strndup(rest, next - rest);
        left -= text_width(scope);
    }
    if (rest != plain && left < width)
        return g_strconcat("…", rest, NULL);
    return text_cut_middle(rest, width);
}

char *name_shorten_shown(const char *name, int width)
{
    g_autofree char *shown = name_as_shown(name);
    return name_shorten(shown, width);
}
