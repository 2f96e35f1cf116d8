/* Reads a module as the loader left it in memory: its dynamic symbols, imports and build id. The module must
 * stay loaded meanwhile. Async-signal-safe, unlike dlsym, which also clears the program's dlerror. */
#ifndef CYGPROF_CODE_IMAGE_H
#define CYGPROF_CODE_IMAGE_H

#include <link.h>
#include <stdbool.h>

struct image {
    uintptr_t bias;
    const Elf64_Dyn *dynamic;
    const char *strings;
    const Elf64_Sym *symbols;
    const Elf64_Half *versions;
    const uint32_t *gnu_hash;
    const uint32_t *sysv_hash;
};

struct image_bytes {
    const char *start;
    size_t count;
};

struct image image_of(uintptr_t bias, const Elf64_Dyn *dynamic);
/* The value of a dynamic tag, or 0. */
uintptr_t image_tag(const struct image *image, Elf64_Sxword tag);
/* The function that the module defines under `name`, in its default version; or 0. */
uintptr_t image_find(const struct image *image, const char *name);
uint32_t image_symbol_count(const struct image *image);
bool image_imports(const struct image *image, const char *name);

/* Calls `visit` for each GOT slot that is bound by name, until it returns true. */
typedef bool image_slot_visitor(const char *name, uintptr_t *slot, void *context);
void image_each_slot(const struct image *image, image_slot_visitor *visit, void *context);

/* A module's program headers. All zeros has none. */
struct image_segments {
    const Elf64_Phdr *first;
    uint32_t count;
    uintptr_t bias;
};

struct image_segments image_segments_of(const Elf64_Ehdr *elf, uintptr_t bias);

/* The next segment of this type after `after`, which may be NULL; or NULL. */
const Elf64_Phdr *image_segment(struct image_segments segments, Elf64_Word type, const Elf64_Phdr *after);

/* Calls `visit`, unless that is NULL, for each note with this name. Returns whether there was any. */
typedef void image_note_visitor(uint32_t type, struct image_bytes content, void *context);
bool image_each_note(struct image_segments segments, const char *name, image_note_visitor *visit,
                     void *context);

struct image_bytes image_build_id(struct image_segments segments);

/* The name by which `slot` is bound, or NULL. */
const char *image_slot_name(const struct image *image, const uintptr_t *slot);

#endif
