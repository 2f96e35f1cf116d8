#include "preload/code/image.h"

#include "preload/base/sys.h"
#include "preload/base/text.h"

enum { VERSION_HIDDEN = 0x8000 };

struct gnu_hash {
    uint32_t bucket_count;
    uint32_t first_symbol;
    uint32_t bloom_words;
    uint32_t bloom_shift;
    uint64_t bloom[];
};

uintptr_t image_tag(const struct image *image, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = image->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader relocates these in place, unless the dynamic section is read-only, as in the vDSO. */
static const void *tag_address(const struct image *image, Elf64_Sxword tag)
{
    uintptr_t value = image_tag(image, tag);
    return (const void *)(value && value < image->bias ? value + image->bias : value);
}

struct image image_of(uintptr_t bias, const Elf64_Dyn *dynamic)
{
    struct image image = {.bias = bias, .dynamic = dynamic};
    image.strings = tag_address(&image, DT_STRTAB);
    image.symbols = tag_address(&image, DT_SYMTAB);
    image.versions = tag_address(&image, DT_VERSYM);
    image.gnu_hash = tag_address(&image, DT_GNU_HASH);
    image.sysv_hash = tag_address(&image, DT_HASH);
    return image;
}

static bool defines(const struct image *image, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &image->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
           !(image->versions && image->versions[index] & VERSION_HIDDEN) &&
           text_equal(image->strings + symbol->st_name, name);
}

static const uint32_t *buckets_of(const struct gnu_hash *table)
{
    return (const uint32_t *)(table->bloom + table->bloom_words);
}

static bool ends_chain(const struct gnu_hash *table, uint32_t index)
{
    return buckets_of(table)[table->bucket_count + index - table->first_symbol] & 1;
}

uintptr_t image_find(const struct image *image, const char *name)
{
    const struct gnu_hash *table = (const struct gnu_hash *)image->gnu_hash;
    uint32_t index = 1;
    uint32_t end = table ? UINT32_MAX : image_symbol_count(image);
    if (table) {
        uint32_t hash = 5381;
        for (const char *at = name; *at; at++)
            hash = hash * 33 + (unsigned char)*at;
        index = table->bucket_count ? buckets_of(table)[hash % table->bucket_count] : 0;
    }
    for (; index && index < end; index++) {
        if (defines(image, index, name))
            return image->bias + image->symbols[index].st_value;
        if (table && ends_chain(table, index))
            break;
    }
    return 0;
}

uint32_t image_symbol_count(const struct image *image)
{
    const struct gnu_hash *table = (const struct gnu_hash *)image->gnu_hash;
    if (!table)
        return image->sysv_hash ? image->sysv_hash[1] : 0;
    uint32_t last = 0;
    for (uint32_t i = 0; i < table->bucket_count; i++)
        last = (uint32_t)greatest(last, buckets_of(table)[i]);
    if (!last)
        return table->first_symbol;
    while (!ends_chain(table, last))
        last++;
    return last + 1;
}

static bool visit_slots(const struct image *image, const Elf64_Rela *relocations, size_t first, size_t end,
                        image_slot_visitor *visit, void *context)
{
    for (size_t i = first; relocations && i < end; i++) {
        const Elf64_Sym *symbol = &image->symbols[ELF64_R_SYM(relocations[i].r_info)];
        if (arch_is_slot_relocation(ELF64_R_TYPE(relocations[i].r_info)) &&
            visit(image->strings + symbol->st_name, (uintptr_t *)(image->bias + relocations[i].r_offset),
                  context))
            return true;
    }
    return false;
}

void image_each_slot(const struct image *image, image_slot_visitor *visit, void *context)
{
    size_t call_count = image_tag(image, DT_PLTRELSZ) / sizeof(Elf64_Rela);
    size_t data_count = image_tag(image, DT_RELASZ) / sizeof(Elf64_Rela);
    if (!visit_slots(image, tag_address(image, DT_JMPREL), 0, call_count, visit, context))
        visit_slots(image, tag_address(image, DT_RELA), image_tag(image, DT_RELACOUNT), data_count, visit,
                    context);
}

static bool names_slot(const char *name, uintptr_t *slot, void *context)
{
    (void)slot;
    const char **wanted = context;
    if (text_equal(name, *wanted))
        *wanted = NULL;
    return !*wanted;
}

/* Imports come before the hashed symbols, but a table that hashes nothing does not say how many they are. */
bool image_imports(const struct image *image, const char *name)
{
    const struct gnu_hash *table = (const struct gnu_hash *)image->gnu_hash;
    uint32_t end = table ? table->first_symbol : image_symbol_count(image);
    if (end <= 1) {
        image_each_slot(image, names_slot, (void *)&name);
        return !name;
    }
    for (uint32_t i = 1; i < end; i++)
        if (image->symbols[i].st_shndx == SHN_UNDEF &&
            text_equal(image->strings + image->symbols[i].st_name, name))
            return true;
    return false;
}

struct slot_search {
    const uintptr_t *slot;
    const char *name;
};

static bool is_slot(const char *name, uintptr_t *slot, void *context)
{
    struct slot_search *search = context;
    search->name = slot == search->slot ? name : NULL;
    return search->name;
}

const char *image_slot_name(const struct image *image, const uintptr_t *slot)
{
    struct slot_search search = {slot, NULL};
    image_each_slot(image, is_slot, &search);
    return search.name;
}

struct image_segments image_segments_of(const Elf64_Ehdr *elf, uintptr_t bias)
{
    return (struct image_segments){(const Elf64_Phdr *)((const char *)elf + elf->e_phoff), elf->e_phnum,
                                   bias};
}

const Elf64_Phdr *image_segment(struct image_segments segments, Elf64_Word type, const Elf64_Phdr *after)
{
    for (size_t i = after ? (size_t)(after - segments.first) + 1 : 0; i < segments.count; i++)
        if (segments.first[i].p_type == type)
            return &segments.first[i];
    return NULL;
}

/* Notes are padded to 4 bytes, whatever their segment's alignment says: mold puts both kinds in one segment.
 * Those of 8-byte alignment have sizes that need no padding, and any between two sections is zeros. */
bool image_each_note(struct image_segments segments, const char *name, image_note_visitor *visit,
                     void *context)
{
    enum { PADDING = 4 };
    bool is_found = false;
    for (const Elf64_Phdr *segment = NULL; (segment = image_segment(segments, PT_NOTE, segment));) {
        uintptr_t at = segments.bias + segment->p_vaddr;
        uintptr_t end = at + segment->p_filesz;
        while (at + sizeof(Elf64_Nhdr) <= end) {
            const Elf64_Nhdr *note = (const Elf64_Nhdr *)at;
            uintptr_t content = round_up(at + sizeof *note + note->n_namesz, PADDING);
            at = note->n_namesz ? round_up(content + note->n_descsz, PADDING) : at + PADDING;
            if (at > end || note->n_namesz != text_length(name) + 1 ||
                !text_bytes_equal(note + 1, name, note->n_namesz))
                continue;
            is_found = true;
            if (visit)
                visit(note->n_type, (struct image_bytes){(const char *)content, note->n_descsz}, context);
        }
    }
    return is_found;
}

static void take_build_id(uint32_t type, struct image_bytes content, void *id)
{
    if (type == NT_GNU_BUILD_ID)
        *(struct image_bytes *)id = content;
}

struct image_bytes image_build_id(struct image_segments segments)
{
    struct image_bytes id = {0};
    image_each_note(segments, "GNU", take_build_id, &id);
    return id;
}
