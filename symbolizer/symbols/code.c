#include "symbolizer/symbols/code.h"

#include <gelf.h>
#include <glib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbolizer/base/arrays.h"
#include "symbolizer/base/numbers.h"

enum { USUAL_TABLE_ENCODINGS = 0x3b031b01, TABLE_HEAD_BYTES = 12, LONGEST_RESOLVER_BYTES = 1024 };

struct code {
    const uint8_t *file;
    GArray *segments; /* GElf_Phdr, each within the file */
    struct code_unwind_table table;
    GArray *functions;    /* struct code_function, by start */
    GHashTable *exports;  /* name -> struct code_function */
    GHashTable *variants; /* start -> the name of its ifunc */
    GHashTable *slots;    /* address in the GOT -> name */
};

bool code_read(const struct code *code, uint64_t address, void *bytes, size_t count)
{
    memset(bytes, 0, count);
    for (unsigned i = 0; i < code->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(code->segments, GElf_Phdr, i);
        uint64_t offset = address - segment->p_vaddr;
        if (offset < segment->p_filesz) {
            memcpy(bytes, code->file + segment->p_offset + offset, MIN(count, segment->p_filesz - offset));
            return true;
        }
    }
    return false;
}

static int32_t offset_at(const struct code *code, uint64_t address)
{
    int32_t offset;
    code_read(code, address, &offset, sizeof offset);
    return offset;
}

/* If the instruction at `address` is `opcode` and a 32-bit distance, where that leads; else 0. */
static uint64_t target_of(const struct code *code, uint64_t address, const char *opcode)
{
    char found[8];
    size_t length = strlen(opcode);
    if (!code_read(code, address, found, length) || memcmp(found, opcode, length) != 0)
        return 0;
    return address + length + sizeof(int32_t) + (uint64_t)offset_at(code, address + length);
}

static void read_segments(struct code *code, Elf *elf)
{
    size_t file_bytes = 0;
    code->file = (const uint8_t *)elf_rawfile(elf, &file_bytes);
    GElf_Phdr segment;
    uint64_t base = 0, table_bytes = 0;
    for (int i = 0; code->file && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_offset > file_bytes || segment.p_filesz > file_bytes - segment.p_offset)
            continue;
        if (segment.p_type == PT_LOAD)
            g_array_append_val(code->segments, segment);
        if (segment.p_type == PT_GNU_EH_FRAME) {
            base = segment.p_vaddr;
            table_bytes = number_less(segment.p_filesz, TABLE_HEAD_BYTES);
        }
    }
    if (table_bytes && offset_at(code, base) == USUAL_TABLE_ENCODINGS)
        code->table = (struct code_unwind_table){base, base + TABLE_HEAD_BYTES,
                                                 MIN((uint32_t)offset_at(code, base + 8), table_bytes / 8)};
}

/* Of the names for one function, users know the one with the fewest underscores in front, or the shortest. */
static int by_plainness(const char *a, const char *b)
{
    if (!a || !b)
        return !a - !b;
    int order = NUMBER_ORDER(strspn(a, "_"), strspn(b, "_"));
    order = order ? order : NUMBER_ORDER(strcspn(a, "@"), strcspn(b, "@"));
    return order ? order : strcmp(a, b);
}

static int by_start(const void *a, const void *b)
{
    const struct code_function *one = a, *other = b;
    return one->start != other->start ? NUMBER_ORDER(one->start, other->start)
                                      : by_plainness(other->name, one->name);
}

/* The unwind table has the functions that stripping has left no symbol. */
static void read_functions(struct code *code, Dwfl_Module *module)
{
    for (uint64_t entry = code->table.start; entry < code->table.start + 8ULL * code->table.count;
         entry += 8) {
        uint64_t start = code->table.base + (uint64_t)offset_at(code, entry);
        uint64_t description = code->table.base + (uint64_t)offset_at(code, entry + 4);
        struct code_function function = {.start = start,
                                         .end = start + (uint32_t)offset_at(code, description + 12)};
        g_array_append_val(code->functions, function);
    }
    for (int i = 0, count = dwfl_module_getsymtab(module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr value;
        const char *name = dwfl_module_getsym_info(module, i, &symbol, &value, NULL, NULL, NULL);
        if (!name || !*name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_size)
            continue;
        struct code_function function = {symbol.st_value, symbol.st_value + symbol.st_size, name, false};
        g_array_append_val(code->functions, function);
    }
    g_array_sort(code->functions, by_start);
}

static struct code_function find_function(const struct code *code, uint64_t address)
{
    const struct code_function *functions = (const struct code_function *)code->functions->data;
    unsigned after = 0;
    for (unsigned step = 1U << 30; step; step /= 2)
        if (after + step <= code->functions->len && functions[after + step - 1].start <= address)
            after += step;
    return after && address < functions[after - 1].end ? functions[after - 1] : (struct code_function){0};
}

static void offer_name(GHashTable *names, uint64_t address, const char *name)
{
    if (by_plainness(name, g_hash_table_lookup(names, GSIZE_TO_POINTER(address))) < 0)
        g_hash_table_insert(names, GSIZE_TO_POINTER(address), (char *)name);
}

/* A resolver takes the address of each variant with `lea`, into one of the first eight registers. */
static void read_variants(struct code *code, const struct code_function *resolver)
{
    for (uint64_t at = resolver->start; at < MIN(resolver->end, resolver->start + LONGEST_RESOLVER_BYTES);
         at++)
        for (int target = 0; target < 8; target++) {
            uint64_t start = target_of(code, at, (const char[]){'\x48', '\x8d', (char)(target << 3 | 5), 0});
            if (start && find_function(code, start).start == start)
                offer_name(code->variants, start, resolver->name);
        }
}

/* Returns the name, or NULL if there is no such symbol. */
static const char *symbol_in(Elf *elf, size_t section_index, size_t index, GElf_Sym *symbol)
{
    Elf_Scn *section = elf_getscn(elf, section_index);
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || !gelf_getsym(elf_getdata(section, NULL), (int)index, symbol))
        return NULL;
    return elf_strptr(elf, header.sh_link, symbol->st_name);
}

static void read_exports(struct code *code, Elf *elf, Elf_Scn *section, GHashTable *resolvers)
{
    GElf_Sym symbol;
    const char *name;
    for (size_t i = 1; (name = symbol_in(elf, elf_ndxscn(section), i, &symbol)); i++) {
        bool is_indirect = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC;
        if (symbol.st_shndx == SHN_UNDEF || !(is_indirect || GELF_ST_TYPE(symbol.st_info) == STT_FUNC))
            continue;
        struct code_function function = {symbol.st_value, symbol.st_value + symbol.st_size, name,
                                         is_indirect};
        if (is_indirect || !code_export(code, name))
            g_hash_table_insert(code->exports, (char *)name, g_memdup2(&function, sizeof function));
        if (is_indirect) {
            offer_name(resolvers, function.start, name);
            read_variants(code, &function);
        }
    }
}

static void read_slots(struct code *code, Elf *elf, Elf_Scn *section, size_t symbols, GHashTable *resolvers)
{
    GElf_Rela entry;
    GElf_Sym symbol;
    for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &entry); i++) {
        uint64_t type = GELF_R_TYPE(entry.r_info);
        if (type == R_X86_64_IRELATIVE)
            offer_name(code->slots, entry.r_offset,
                       g_hash_table_lookup(resolvers, GSIZE_TO_POINTER(entry.r_addend)));
        else if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT)
            offer_name(code->slots, entry.r_offset,
                       symbol_in(elf, symbols, GELF_R_SYM(entry.r_info), &symbol));
    }
}

struct code *code_new(Dwfl_Module *module)
{
    struct code *code = g_new0(struct code, 1);
    code->segments = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
    code->functions = ARRAY_NEW(code_function, NULL);
    code->exports = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    code->variants = g_hash_table_new(NULL, NULL);
    code->slots = g_hash_table_new(NULL, NULL);
    GElf_Addr bias;
    Elf *elf = dwfl_module_getelf(module, &bias);
    read_segments(code, elf);
    read_functions(code, module);
    g_autoptr(GHashTable) resolvers = g_hash_table_new(NULL, NULL);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_DYNSYM)
            read_exports(code, elf, section, resolvers);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
            read_slots(code, elf, section, header.sh_link, resolvers);
    return code;
}

void code_free(struct code *code)
{
    g_array_unref(code->segments);
    g_array_unref(code->functions);
    g_hash_table_unref(code->exports);
    g_hash_table_unref(code->variants);
    g_hash_table_unref(code->slots);
    g_free(code);
}

struct code_unwind_table code_unwind_table(const struct code *code)
{
    return code->table;
}

/* A stub jumps through the GOT, perhaps after `endbr64` and with the `bnd` prefix. */
static const char *stub_name(const struct code *code, uint64_t address)
{
    static const char *const jumps[] = {"\xff\x25", "\xf2\xff\x25", "\xf3\x0f\x1e\xfa\xff\x25",
                                        "\xf3\x0f\x1e\xfa\xf2\xff\x25"};
    const char *name = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(jumps) && !name; i++)
        name = g_hash_table_lookup(code->slots, GSIZE_TO_POINTER(target_of(code, address, jumps[i])));
    return name;
}

struct code_function code_function_at(const struct code *code, uint64_t address)
{
    struct code_function function = find_function(code, address);
    const char *name = g_hash_table_lookup(code->variants, GSIZE_TO_POINTER(function.start));
    if (name)
        return (struct code_function){function.start, function.end, name, true};
    name = function.name ? NULL : stub_name(code, address);
    return name ? (struct code_function){address, address + 1, name, false} : function;
}

const struct code_function *code_export(const struct code *code, const char *name)
{
    return g_hash_table_lookup(code->exports, name);
}

const char *code_called(const struct code *code, uint64_t return_address)
{
    uint64_t target = target_of(code, return_address - 5, "\xe8");
    struct code_function function = code_function_at(code, target);
    if (target && function.start == target)
        return function.name;
    return g_hash_table_lookup(code->slots,
                               GSIZE_TO_POINTER(target_of(code, return_address - 6, "\xff\x15")));
}

const char *code_own_vdso(void)
{
    static char *path;
    const Elf64_Ehdr *elf = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    int fd = path || !elf ? -1 : memfd_create("vdso", MFD_CLOEXEC);
    if (fd >= 0 && write(fd, elf, elf->e_shoff + (size_t)elf->e_shnum * elf->e_shentsize) > 0)
        path = g_strdup_printf("/proc/self/fd/%d", fd);
    return path;
}
