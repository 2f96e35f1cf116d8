/* One module's function names, by address. Once they are indexed, any threads may look them up at once. */
#ifndef CYGPROF_CODE_SYMBOLS_H
#define CYGPROF_CODE_SYMBOLS_H

#include "preload/code/image.h"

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
    /* Symbols' numbers: by hash of the address, and behind those, for each symbol, the next at its address.
     */
    uint32_t *index;
    uint32_t index_capacity;
};

/* Maps the full symbol table of an ELF file, so that it outlives the file's name. False if it has none. */
bool symbols_from_file(struct symbols *symbols, int fd, uint64_t file_bytes);
/* The exported symbols, which are all that a stripped module has. */
void symbols_from_image(struct symbols *symbols, const struct image *image);
/* Makes them ready for look-ups. */
void symbols_index(struct symbols *symbols);

void symbols_release(struct symbols *symbols);

/* The name of the function that starts at `address`, an address as in the file; or NULL. */
const char *symbols_name(const struct symbols *symbols, uint64_t address);

/* Each name at that address in turn, and then NULL. `*cursor` starts as 0. */
const char *symbols_next_name(const struct symbols *symbols, uint64_t address, uint32_t *cursor);

/* Tells apart builds whose files have one size and one time, as a packager leaves them. */
uint32_t symbols_hash(const struct symbols *symbols);

#endif
