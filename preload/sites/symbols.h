/* One module's function names, by address. These need the lock. */
#ifndef CYGPROF_SITES_SYMBOLS_H
#define CYGPROF_SITES_SYMBOLS_H

#include "preload/sites/image.h"

struct symbols_mapping {
    void *start;
    size_t bytes;
};

struct symbols {
    const Elf64_Sym *table;
    uint32_t count;
    const char *strings;
    size_t string_bytes;
    struct symbols_mapping mappings[2];
    uint32_t *index; /* by hash of the address; built at the first look-up */
    uint32_t index_capacity;
};

/* Maps the full symbol table of an ELF file, so that it outlives the file's name. False if it has none. */
bool symbols_from_file(struct symbols *symbols, int fd, uint64_t file_bytes);
/* The exported symbols, which are all that a stripped module has. */
void symbols_from_image(struct symbols *symbols, const struct image *image);
void symbols_release(struct symbols *symbols);

/* The name of the function that starts at `address`, an address as in the file; or NULL. */
const char *symbols_name(struct symbols *symbols, uint64_t address);

/* Tells apart builds whose files have one size and one time, as a packager leaves them. */
uint32_t symbols_hash(const struct symbols *symbols);

#endif
