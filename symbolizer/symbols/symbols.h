/* Addresses -> names and source lines. Each build of a module is opened once, however many dumps name
 * it. The dump's own symbol comes first; the binary adds the rest. */
#ifndef CYGPROF_SYMBOLS_SYMBOLS_H
#define CYGPROF_SYMBOLS_SYMBOLS_H

#include "symbolizer/dump/records.h"
#include "symbolizer/symbols/binary.h"

typedef struct symbols symbols_t;
struct symbols_module;

/* Clean text, all the holder's. */
struct symbol {
    char *name, *signature;
    char *module;   /* or NULL */
    char *file;     /* or NULL */
    int line;       /* if there is a file */
    char *category; /* of a zone; else NULL */
    GStrv aliases;  /* the other functions that have the same address, or NULL */
};

/* `folders` are more places for binaries and debug files; it ends with NULL, or is NULL. */
struct symbols *symbols_new(char *const *folders);

/* Gives only what dumps hold themselves, and opens no file. */
struct symbols *symbols_new_without_files(void);

void symbols_free(struct symbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(symbols_t, symbols_free)

/* The same pointer for every record of one build. */
struct symbols_module *symbols_module(struct symbols *symbols, const struct record_module *record);

/* `module` and `recorded`, the dump's symbol, may be NULL. */
struct symbol symbols_describe(struct symbols_module *module, uint64_t address, const char *recorded);
/* For a site of cygprof.h, which the dump describes in full. */
struct symbol symbols_describe_site(const struct symbols_module *module, const struct record_function *site);
/* A variable's name, as in "pool+40", or else its place in the module. It is clean, and interned. */
const char *symbols_variable(struct symbols_module *module, uint64_t address);
/* Takes the other symbols at its address, but for those that only spell its own name differently. */
void symbol_add_aliases(struct symbol *symbol, struct record_text symbols);
struct symbol symbol_copy(const struct symbol *symbol);
void symbol_clear(struct symbol *symbol);

/* What a merged dump keeps of a module. Its texts are clean, and the holder's. */
struct module_facts {
    struct binary_identity identity;
    uint32_t names_hash;
    bool instrumented;
    char *advice_on_lines, *advice_on_objects; /* each may be NULL */
};

struct module_facts symbols_module_facts(const struct symbols_module *module);
void module_facts_clear(void *facts);

/* Returns NULL if the facts are not valid. The binary is looked for only if the facts say that lines were
 * missing. */
struct symbols_module *symbols_recall_module(struct symbols *symbols, const struct module_facts *facts);
/* Takes what `kept` holds, and completes it if the binary is at hand now. */
struct symbol symbols_recall(struct symbols_module *module, uint64_t address, struct symbol *kept);

/* For samples. The first is NULL, and leaves advice, if the binary is missing. The second has no names. */
const struct code *symbols_code(struct symbols_module *module);
struct symbol symbols_line(const struct symbols_module *module, uint64_t address);
bool symbols_is_instrumented(const struct symbols_module *module);

/* Why names or lines were missing so far, and the cures. The result is the caller's. */
GPtrArray *symbols_advice(const struct symbols *symbols);

#endif
