#include "preload/sites/symbols.h"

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
    mapping->start = sys_map(NULL, mapping->bytes, PROT_READ, MAP_PRIVATE, fd, section->sh_offset - slack);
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

void symbols_release(struct symbols *symbols)
{
    for (int i = 0; i < 2; i++)
        if (symbols->mappings[i].start)
            SYS(munmap, symbols->mappings[i].start, symbols->mappings[i].bytes);
    memory_put(symbols->index, symbols->index_capacity * sizeof *symbols->index);
    *symbols = (struct symbols){0};
}

static uint32_t *probe(const Elf64_Sym *table, uint32_t *index, uint32_t capacity, uint64_t address)
{
    for (uint32_t at = table_hash(address);; at++) {
        uint32_t *number = &index[at & (capacity - 1)];
        if (!*number || table[*number].st_value == address)
            return number;
    }
}

/* Of several names for one address, a global one is the name that people know. */
static void build_index(struct symbols *symbols)
{
    uint32_t capacity = 16;
    while (capacity < symbols->count + symbols->count / 2)
        capacity *= 2;
    uint32_t *index = memory_get(capacity * sizeof *index);
    for (uint32_t i = 1; index && i < symbols->count; i++) {
        const Elf64_Sym *symbol = &symbols->table[i];
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
            symbol->st_name >= symbols->string_bytes)
            continue;
        uint32_t *number = probe(symbols->table, index, capacity, symbol->st_value);
        if (!*number || ELF64_ST_BIND(symbols->table[*number].st_info) != STB_GLOBAL)
            *number = i;
    }
    symbols->index_capacity = capacity;
    IN_ORDER();
    symbols->index = index;
}

const char *symbols_name(struct symbols *symbols, uint64_t address)
{
    if (!symbols->index)
        build_index(symbols);
    uint32_t number =
        symbols->index ? *probe(symbols->table, symbols->index, symbols->index_capacity, address) : 0;
    return number ? symbols->strings + symbols->table[number].st_name : NULL;
}

uint32_t symbols_hash(const struct symbols *symbols)
{
    uint32_t hash = 0;
    for (size_t i = 0; i < least(symbols->string_bytes, MOST_HASHED_BYTES); i++)
        hash = hash * 31 + (unsigned char)symbols->strings[i];
    return hash;
}
