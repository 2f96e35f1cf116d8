#include "symbolizer/symbols/symbols.h"

#include <inttypes.h>
#include <string.h>

#include "common/plumbing.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/symbols/binary.h"
#include "symbolizer/symbols/code.h"
#include "symbolizer/symbols/names.h"

enum { FILES_NAMED = 3 };

struct symbols_module {
    bool is_patched;
    GHashTable *variables;     /* address -> interned name; or NULL */
    struct module_facts facts; /* with the path as it is, and only the advice that a merged dump had */
    struct binary *binary;     /* or NULL */
    char *other_build;
    bool sampled, was_sought;
    unsigned functions, unnamed, unplaced;
};

struct symbols {
    GStrv folders; /* NULL if no file is to be opened */
    GHashTable *by_build;
    GPtrArray *modules;
};

static void module_free(void *data)
{
    struct symbols_module *module = data;
    if (module->binary)
        binary_free(module->binary);
    module_facts_clear(&module->facts);
    g_free(module->other_build);
    g_clear_pointer(&module->variables, g_hash_table_unref);
    g_free(module);
}

struct symbols *symbols_new_without_files(void)
{
    struct symbols *symbols = g_new0(struct symbols, 1);
    symbols->by_build = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    symbols->modules = g_ptr_array_new_with_free_func(module_free);
    return symbols;
}

struct symbols *symbols_new(char *const *folders)
{
    struct symbols *symbols = symbols_new_without_files();
    g_autoptr(GStrvBuilder) absolute = g_strv_builder_new();
    for (; folders && *folders; folders++) {
        g_autofree char *folder = g_canonicalize_filename(*folders, NULL);
        g_strv_builder_add(absolute, folder);
    }
    symbols->folders = g_strv_builder_end(absolute);
    return symbols;
}

void symbols_free(struct symbols *symbols)
{
    g_strfreev(symbols->folders);
    g_hash_table_unref(symbols->by_build);
    g_ptr_array_unref(symbols->modules);
    g_free(symbols);
}

static struct symbols_module *find_module(struct symbols *symbols, struct binary_identity identity,
                                          uint32_t names_hash)
{
    g_autofree char *path = text_clean(identity.path);
    g_autofree char *key = *identity.build_id
                               ? g_strdup(identity.build_id)
                               : g_strdup_printf("%" PRIu64 " %" PRIu64 " %u %s", identity.file_bytes,
                                                 identity.file_mtime_ns, names_hash, path);
    struct symbols_module *module = g_hash_table_lookup(symbols->by_build, key);
    if (!module) {
        identity.path = g_strdup(identity.path);
        identity.build_id = g_strdup(identity.build_id);
        module = g_memdup2(&(struct symbols_module){.facts = {identity, .names_hash = names_hash}},
                           sizeof *module);
        g_hash_table_insert(symbols->by_build, g_steal_pointer(&key), module);
        g_ptr_array_add(symbols->modules, module);
    }
    return module;
}

/* One build may lie at another path in each dump. */
static void seek_binary(const struct symbols *symbols, struct symbols_module *module, const char *path)
{
    struct binary_identity identity = module->facts.identity;
    bool is_vdso = g_str_equal(text_base_name(path), CODE_VDSO_NAME) && symbols->folders && code_own_vdso();
    identity.path = (char *)(is_vdso ? code_own_vdso() : path);
    if (symbols->folders && !module->was_sought)
        module->binary = binary_find(&identity, symbols->folders, &module->other_build);
    module->was_sought = true;
}

struct symbols_module *symbols_module(struct symbols *symbols, const struct record_module *record)
{
    g_autoptr(GString) build_id = g_string_new(NULL);
    for (uint32_t i = 0; i < record->build_id.bytes; i++)
        g_string_append_printf(build_id, "%02x", (uint8_t)record->build_id.text[i]);
    const struct dump_module *raw = record->raw;
    struct binary_identity identity = {(char *)record->path, build_id->str, raw->file_bytes,
                                       raw->file_mtime_ns};
    struct symbols_module *module = find_module(symbols, identity, raw->names_hash);
    seek_binary(symbols, module, record->path);
    module->facts.instrumented |= (raw->flags & DUMP_MODULE_INSTRUMENTED) != 0;
    module->is_patched |= (raw->flags & DUMP_MODULE_PATCHED) != 0;
    return module;
}

struct symbols_module *symbols_recall_module(struct symbols *symbols, const struct module_facts *facts)
{
    size_t digits = strspn(facts->identity.build_id, "0123456789abcdef");
    if (facts->identity.build_id[digits] || digits % 2 || digits / 2 > PATH_MAX ||
        strlen(facts->identity.path) / 8 > PATH_MAX)
        return NULL;
    unsigned known = symbols->modules->len;
    struct symbols_module *module = find_module(symbols, facts->identity, facts->names_hash);
    module->facts.instrumented |= facts->instrumented;
    if (symbols->modules->len > known) {
        module->facts.advice_on_lines = g_strdup(facts->advice_on_lines);
        module->facts.advice_on_objects = g_strdup(facts->advice_on_objects);
    }
    if (facts->advice_on_lines)
        seek_binary(symbols, module, facts->identity.path);
    return module;
}

struct symbol symbols_describe(struct symbols_module *module, uint64_t address, const char *recorded)
{
    struct binary *binary = module ? module->binary : NULL;
    struct debuginfo_place place = {0};
    if (binary && binary_debuginfo(binary))
        place = debuginfo_find(binary_debuginfo(binary), address);
    const char *found = recorded || !binary ? recorded : binary_symbol(binary, address);
    if (!found)
        found = place.symbol;

    struct symbol symbol = {.module = module ? text_clean(module->facts.identity.path) : NULL};
    if (found) {
        symbol.name = name_from_symbol(found);
        symbol.signature = name_signature(found);
    } else {
        symbol.name = g_strdup_printf("%s%s0x%" PRIx64, symbol.module ? text_base_name(symbol.module) : "",
                                      symbol.module ? "+" : "", address);
        symbol.signature = g_strdup(symbol.name);
    }
    if (place.file && plumbing_of(symbol.name) == PLUMBING_STAND_IN) {
        struct debuginfo_place inlined = debuginfo_own_line(binary_debuginfo(binary), address);
        if (inlined.file) {
            g_free(place.file);
            place = inlined;
        }
    }
    if (place.file) {
        symbol.file = text_clean(place.file);
        symbol.line = place.line;
        g_free(place.file);
    }
    if (module) {
        module->functions++;
        module->unnamed += !found;
        module->unplaced += !symbol.file;
    }
    return symbol;
}

const char *symbols_variable(struct symbols_module *module, uint64_t address)
{
    module->variables = module->variables ? module->variables : g_hash_table_new(NULL, NULL);
    const char *known = g_hash_table_lookup(module->variables, GSIZE_TO_POINTER(address));
    if (known)
        return known;
    uint64_t offset = 0;
    const char *found = module->binary ? binary_variable(module->binary, address, &offset) : NULL;
    g_autofree char *name =
        found ? name_from_symbol(found) : text_clean(text_base_name(module->facts.identity.path));
    g_autofree char *text = !found   ? g_strdup_printf("%s+0x%" PRIx64, name, address)
                            : offset ? g_strdup_printf("%s+%" PRIu64, name, offset)
                                     : g_strdup(name);
    known = g_intern_string(text);
    g_hash_table_insert(module->variables, GSIZE_TO_POINTER(address), (void *)known);
    return known;
}

struct symbol symbols_describe_site(const struct symbols_module *module, const struct record_function *site)
{
    const char *name = site->symbol ? site->symbol : "(unnamed)";
    return (struct symbol){.name = text_clean(name),
                           .signature = text_clean(name),
                           .module = module ? text_clean(module->facts.identity.path) : NULL,
                           .file = text_clean(site->file),
                           .line = (int)MIN(site->line, INT_MAX),
                           .category = site->category ? text_clean(site->category) : NULL};
}

struct symbol symbols_recall(struct symbols_module *module, uint64_t address, struct symbol *kept)
{
    if (!kept->file && module && module->binary && binary_debuginfo(module->binary)) {
        g_clear_pointer(&module->facts.advice_on_lines, g_free);
        struct symbol found = symbols_describe(module, address, NULL);
        found.aliases = g_strdupv(kept->aliases);
        if (found.file)
            return found;
        symbol_clear(&found);
    }
    struct symbol symbol = *kept;
    *kept = (struct symbol){0};
    symbol.module = module ? text_clean(module->facts.identity.path) : NULL;
    return symbol;
}

/* Compilers and libraries give one function several symbols: C1 and C2 for a constructor, f.localalias, __f.
 * Their signatures agree in what this leaves. */
static char *essence_of(const char *signature)
{
    signature += strspn(signature, "_");
    const char *clone = strstr(signature, " [clone ");
    return g_strndup(signature, clone ? (size_t)(clone - signature)
                                      : strcspn(signature, strchr(signature, '(') ? "@" : ".@"));
}

void symbol_add_aliases(struct symbol *symbol, struct record_text symbols)
{
    if (!symbols.bytes)
        return;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GStrvBuilder) aliases = g_strv_builder_new();
    g_hash_table_add(seen, essence_of(symbol->signature));
    FOR_EACH_TEXT (other, symbols) {
        g_autofree char *name = name_from_symbol(other), *signature = name_signature(other);
        if (g_hash_table_add(seen, essence_of(signature)))
            g_strv_builder_add(aliases, g_str_equal(name, symbol->name) ? signature : name);
    }
    symbol->aliases = g_hash_table_size(seen) > 1 ? g_strv_builder_end(aliases) : NULL;
}

struct symbol symbol_copy(const struct symbol *symbol)
{
    return (struct symbol){g_strdup(symbol->name),
                           g_strdup(symbol->signature),
                           g_strdup(symbol->module),
                           g_strdup(symbol->file),
                           symbol->line,
                           g_strdup(symbol->category),
                           g_strdupv(symbol->aliases)};
}

void symbol_clear(struct symbol *symbol)
{
    g_free(symbol->name);
    g_free(symbol->signature);
    g_free(symbol->module);
    g_free(symbol->file);
    g_free(symbol->category);
    g_strfreev(symbol->aliases);
}

const struct code *symbols_code(struct symbols_module *module)
{
    module->sampled = true;
    return module->binary ? binary_code(module->binary) : NULL;
}

struct symbol symbols_line(const struct symbols_module *module, uint64_t address)
{
    struct debuginfo *info = module->binary ? binary_debuginfo(module->binary) : NULL;
    struct debuginfo_place place = info ? debuginfo_line(info, address) : (struct debuginfo_place){0};
    g_autofree char *file = place.file;
    return (struct symbol){.module = text_clean(module->facts.identity.path),
                           .file = file ? text_clean(file) : NULL,
                           .line = file ? place.line : 0};
}

bool symbols_is_instrumented(const struct symbols_module *module)
{
    return module && module->facts.instrumented;
}

static char *advise_on_missing_file(const struct symbols_module *module, const char *loss)
{
    const struct binary_identity *identity = &module->facts.identity;
    if (!module->other_build)
        return g_strdup_printf("%s is gone or unreadable. %s Pass the folder of a copy with --symbols DIR.",
                               identity->path, loss);
    g_autofree char *ids =
        *identity->build_id && *module->other_build
            ? g_strdup_printf(" (build id %.8s..., now %.8s...)", identity->build_id, module->other_build)
            : g_strdup("");
    return g_strdup_printf(
        "%s has been rebuilt since this dump was written%s. %s Pass the old binary's folder "
        "with --symbols DIR.",
        identity->path, ids, loss);
}

static char *advise_on_lines(const struct symbols_module *module)
{
    const char *path = module->facts.identity.path;
    const char *loss =
        module->unnamed ? "Names and source lines are left out." : "Source lines are left out.";
    if (!module->binary)
        return advise_on_missing_file(module, loss);
    const struct debuginfo *info = binary_debuginfo(module->binary);
    if (info && debuginfo_lacks_split_units(info) && (module->unnamed || module->unplaced))
        return g_strdup_printf("%s has split debug data whose .dwo files are missing, and this libdw may not "
                               "read a .dwp. Some names or lines are left out. Put the .dwo files back.",
                               path);
    /* A few functions, such as stubs and static initialisers, have no line in any build. */
    if (module->unplaced * 2 <= module->functions)
        return NULL;
    if (binary_has_zstd_sections(module->binary))
        return g_strdup_printf(
            "%s has debug data compressed with zstd, which this libdw cannot read. %s Build "
            "with -gz=zlib, or run objcopy --decompress-debug-sections on it.",
            path, loss);
    if (!info && binary_is_stripped(module->binary))
        return g_strdup_printf("%s is stripped. %s Pass the folder of its unstripped copy or debug file with "
                               "--symbols DIR, or build with -g and do not strip it.",
                               path, loss);
    return g_strdup_printf("%s was built %swithout -g. %s Add -g to the compiler's flags; it costs no speed.",
                           path, info ? "in part " : "", loss);
}

static char *advise_on_old_objects(const struct symbols_module *module)
{
    const struct debuginfo *info = module->binary ? binary_debuginfo(module->binary) : NULL;
    g_autoptr(GPtrArray) files = info && !module->is_patched ? debuginfo_uninstrumented_files(info) : NULL;
    if (!files || files->len == 0)
        return NULL;
    g_autoptr(GString) list = g_string_new(NULL);
    for (unsigned i = 0; i < MIN(files->len, FILES_NAMED); i++)
        g_string_append_printf(list, "%s%s", i ? ", " : "", text_base_name(files->pdata[i]));
    return g_strdup_printf("%s has %u source file%s built without hooks (%s%s), whose time "
                           "counts as the callers'. If old object files are the cause: make clean.",
                           text_base_name(module->facts.identity.path), files->len, number_plural(files->len),
                           list->str, files->len > FILES_NAMED ? ", ..." : "");
}

static char *advise_on_samples(const struct symbols_module *module)
{
    bool is_advised = module->facts.instrumented && module->functions;
    return module->sampled && !module->binary && !is_advised
               ? advise_on_missing_file(module, "Samples in it have no names or callers.")
               : NULL;
}

static char *advice_of(const struct symbols_module *module, char *(*advise)(const struct symbols_module *),
                       const char *old)
{
    g_autofree char *fresh = module->facts.instrumented && module->functions ? advise(module) : NULL;
    return fresh ? text_clean(fresh) : g_strdup(old);
}

struct module_facts symbols_module_facts(const struct symbols_module *module)
{
    struct module_facts facts = module->facts;
    g_autofree char *on_samples = advise_on_samples(module);
    facts.identity.path = text_clean(facts.identity.path);
    facts.identity.build_id = g_strdup(facts.identity.build_id);
    facts.advice_on_lines =
        on_samples ? text_clean(on_samples) : advice_of(module, advise_on_lines, facts.advice_on_lines);
    facts.advice_on_objects = advice_of(module, advise_on_old_objects, facts.advice_on_objects);
    return facts;
}

void module_facts_clear(void *facts)
{
    struct module_facts *own = facts;
    g_free(own->identity.path);
    g_free(own->identity.build_id);
    g_free(own->advice_on_lines);
    g_free(own->advice_on_objects);
}

GPtrArray *symbols_advice(const struct symbols *symbols)
{
    GPtrArray *advice = g_ptr_array_new_with_free_func(g_free);
    for (unsigned i = 0; symbols->folders && i < symbols->modules->len; i++) {
        struct module_facts facts = symbols_module_facts(symbols->modules->pdata[i]);
        if (facts.advice_on_lines)
            g_ptr_array_add(advice, g_steal_pointer(&facts.advice_on_lines));
        if (facts.advice_on_objects)
            g_ptr_array_add(advice, g_steal_pointer(&facts.advice_on_objects));
        module_facts_clear(&facts);
    }
    return advice;
}
