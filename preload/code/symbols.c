#include "preload/code/symbols.h"

#include "preload/base/mapping.h"
#include "preload/base/memory.h"
#include "preload/base/sys.h"
#include "preload/base/table.h"

enum { MOST_HASHED_BYTES = 256 << 10 };

static bool read_section(int fd, const Elf64_Ehdr *elf, uint64_t number, Elf64_Shdr *section)
{
    return SYS(pread64, fd, section, sizeof *section, elf->e_shoff + number * sizeof *section) ==
           sizeof *section;
}

static const void *map_section(int fd, uint64_t file_bytes, const Elf64_Shdr *section,
                               struct symbols_mapping *mapping)
{
    if (!section->sh_size || section->sh_offset > file_bytes ||
        section->sh_size > file_bytes - section->sh_offset)
        return NULL;
    uint64_t slack = section->sh_offset % ARCH_PAGE_BYTES;
    mapping->bytes = slack + section->sh_size;
    mapping->start = mapping_create(mapping->bytes, PROT_READ, MAP_PRIVATE, fd, section->sh_offset - slack);
    return mapping->start ? (char *)mapping->start + slack : NULL;
}

bool symbols_from_file(struct symbols *symbols, int fd, uint64_t file_bytes)
{
    Elf64_Ehdr elf = {0};
    Elf64_Shdr table = {0};
    Elf64_Shdr strings = {0};
    SYS(pread64, fd, &elf, sizeof elf, 0);
    /* From the end, where linkers put it. */
    for (uint64_t number = elf.e_shnum; number && table.sh_type != SHT_SYMTAB;)
        if (!read_section(fd, &elf, --number, &table))
            return false;
    if (table.sh_type != SHT_SYMTAB || !read_section(fd, &elf, table.sh_link, &strings))
        return false;
    symbols->table = map_section(fd, file_bytes, &table, &symbols->mappings[0]);
    symbols->strings = map_section(fd, file_bytes, &strings, &symbols->mappings[1]);
    symbols->count = (uint32_t)(table.sh_size / sizeof(Elf64_Sym));
    symbols->string_bytes = strings.sh_size;
    if (symbols->table && symbols->strings && !symbols->strings[strings.sh_size - 1])
        return true;
    symbols_release(symbols);
    return false;
}

void symbols_from_image(struct symbols *symbols, const struct image *image)
{
    symbols->table = image->symbols;
    symbols->count = image_symbol_count(image);
    symbols->strings = image->strings;
    symbols->string_bytes = image_tag(image, DT_STRSZ);
}

static size_t index_bytes(const struct symbols *symbols)
{
    return (symbols->index_capacity + symbols->count) * sizeof *symbols->index;
}

void symbols_release(struct symbols *symbols)
{
    for (int i = 0; i < 2; i++)
        if (symbols->mappings[i].start)
            mapping_destroy(symbols->mappings[i].start, symbols->mappings[i].bytes);
    memory_put(symbols->index, index_bytes(symbols));
    *symbols = (struct symbols){0};
}

static uint32_t *probe(const struct symbols *symbols, uint64_t address)
{
    for (uint32_t at = table_hash(address);; at++) {
        uint32_t *number = &symbols->index[at & (symbols->index_capacity - 1)];
        if (!*number || symbols->table[*number].st_value == address)
            return number;
    }
}

static bool is_function(const struct symbols *symbols, uint32_t number)
{
    const Elf64_Sym *symbol = &symbols->table[number];
    return ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
           symbol->st_name < symbols->string_bytes;
}

static bool is_global(const Elf64_Sym *symbol)
{
    return ELF64_ST_BIND(symbol->st_info) == STB_GLOBAL;
}

/* Of several names for one address, a global one is the name that people know, and comes first. */
void symbols_index(struct symbols *symbols)
{
    uint32_t count = 0;
    for (uint32_t i = 1; i < symbols->count; i++)
        count += is_function(symbols, i);
    for (symbols->index_capacity = 16; symbols->index_capacity < count + count / 2;)
        symbols->index_capacity *= 2;
    symbols->index = memory_get(index_bytes(symbols));
    uint32_t *next = symbols->index + symbols->index_capacity;
    for (uint32_t i = 1; symbols->index && i < symbols->count; i++) {
        if (!is_function(symbols, i))
            continue;
        uint32_t *link = probe(symbols, symbols->table[i].st_value);
        if (*link && is_global(&symbols->table[*link]))
            link = &next[*link];
        next[i] = *link;
        *link = i;
    }
}

const char *symbols_next_name(const struct symbols *symbols, uint64_t address, uint32_t *cursor)
{
    if (!symbols->index)
        return NULL;
    *cursor = *cursor ? symbols->index[symbols->index_capacity + *cursor] : *probe(symbols, address);
    return *cursor ? symbols->strings + symbols->table[*cursor].st_name : NULL;
}

const char *symbols_name(const struct symbols *symbols, uint64_t address)
{
    return symbols_next_name(symbols, address, &(uint32_t){0});
}

uint32_t symbols_hash(const struct symbols *symbols)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < least(symbols->string_bytes, MOST_HASHED_BYTES); i++)
        hash = hash * 31 + (unsigned char)symbols->strings[i];
    return hash;
}
