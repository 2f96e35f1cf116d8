/* Addresses -> names and source lines. Each build of a module is opened once, however many dumps name
 * it. The dump's own symbol comes first; the binary adds the rest. */
#ifndef CYGPROF_SYMBOLS_SYMBOLS_H
#define CYGPROF_SYMBOLS_SYMBOLS_H

#include "symbolizer/dump/records.h"

typedef struct symbols symbols_t;
struct symbols_module;

/* Clean text, all the holder's. */
struct symbol {
    char *name, *signature;
    char *module; /* or NULL */
    char *file;   /* or NULL */
    int line;     /* if there is a file */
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
void symbol_clear(struct symbol *symbol);

/* Why names or lines were missing so far, and the cures. The result is the caller's, and not clean. */
GPtrArray *symbols_advice(const struct symbols *symbols);

#endif
