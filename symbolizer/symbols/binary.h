/* Finds the file that a module was loaded from, or a copy or debug file of the same build, and reads
 * its symbol table and DWARF. A file of any other build is never used. */
#ifndef CYGPROF_SYMBOLS_BINARY_H
#define CYGPROF_SYMBOLS_BINARY_H

#include "symbolizer/symbols/debuginfo.h"

struct binary_identity {
    char *path;
    char *build_id; /* in hex, or "": then size and time tell the build */
    uint64_t file_bytes, file_mtime_ns;
};

struct binary;

/* `folders` ends with NULL. If nothing matches, `*other_build` is the build id ("" if none) of the file
 * that is now at the path, or NULL if there is no such file. The caller owns it. */
struct binary *binary_find(const struct binary_identity *identity, char *const *folders, char **other_build);
/* The file that is now at the path, with its debug file if there is one. */
struct binary *binary_open(const char *path);
void binary_free(struct binary *binary);

/* Global symbols come last. */
typedef void binary_visitor(uint64_t address, const char *symbol, bool is_global, void *context);
void binary_each_function(const struct binary *binary, binary_visitor *visit, void *context);

/* Each is the binary's, or NULL. */
const char *binary_symbol(struct binary *binary, uint64_t address);
const char *binary_variable(const struct binary *binary, uint64_t address, uint64_t *offset);
struct debuginfo *binary_debuginfo(const struct binary *binary);
const struct code *binary_code(struct binary *binary);

bool binary_is_stripped(const struct binary *binary);
bool binary_has_zstd_sections(const struct binary *binary);

#endif
