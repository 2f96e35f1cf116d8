/* The macros of cygprof.h that a binary holds, from its notes. Nothing of it is run. */
#ifndef CYGPROF_SYMBOLS_SITES_H
#define CYGPROF_SYMBOLS_SITES_H

#include <libelf.h>

#include "format/notes.h"
#include "symbolizer/base/error.h"

/* Its texts are clean, and "" if absent. */
struct site {
    unsigned kind; /* CYGPROF_KIND_ZONE_ and the others */
    char *category, *name, *file, *module;
    uint32_t line;
};

/* An empty array of them. */
GArray *sites_new(void);

/* `sites` may be NULL. Returns whether the binary uses cygprof.h at all. */
bool sites_add(GArray *sites, Elf *elf, const char *path);

/* The path, and those of the libraries that would be loaded with it. Adds to `warnings` what it could not
 * look into. */
GPtrArray *sites_modules_of(const char *path, GPtrArray *warnings, GError **error);

/* Adds those of the binaries. They end up in order of kind, category and name, each once. */
void sites_find(GArray *sites, const GPtrArray *paths);

#endif
