#include "symbolizer/patch/target.h"

#include <dwarf.h>
#include <fcntl.h>
#include <string.h>

#include "symbolizer/base/numbers.h"

/* A jump reaches 2 GB, and the plan needs some of that. */
enum { MOST_ADDRESS = 1 << 30, WORD_BYTES = 8, STUB_BYTES = 16, SLOT_JUMP_BYTES = 6 };

const uint8_t SAVED_REGISTER_NUMBERS[SAVED_REGISTERS] = {3, 6, 12, 13, 14, 15};

static const char *name_of(Elf *elf, const GElf_Shdr *header)
{
    size_t names = 0;
    const char *name = elf_getshdrstrndx(elf, &names) ? NULL : elf_strptr(elf, names, header->sh_name);
    return name ? name : "";
}

static int by_address(const void *a, const void *b)
{
    return NUMBER_ORDER(((const struct section *)a)->address, ((const struct section *)b)->address);
}

/* Returns false if some lie too high. */
static bool read_sections(struct target *target)
{
    GElf_Shdr header;
    target->low = MOST_ADDRESS;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(target->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC))
            continue;
        if (header.sh_addr >= MOST_ADDRESS || header.sh_size >= MOST_ADDRESS - header.sh_addr)
            return false;
        const Elf_Data *data = header.sh_type == SHT_NOBITS ? NULL : elf_rawdata(section, NULL);
        if (!data || !data->d_buf || !data->d_size)
            continue;
        struct section row = {(uint32_t)header.sh_addr, (uint32_t)MIN(data->d_size, header.sh_size),
                              data->d_buf, header.sh_flags & SHF_EXECINSTR, header.sh_flags & SHF_WRITE};
        g_array_append_val(target->sections, row);
        target->low = row.is_code ? MIN(target->low, row.address) : target->low;
        target->high = row.is_code ? MAX(target->high, row.address + row.bytes) : target->high;
    }
    g_array_sort(target->sections, by_address);
    target->low = MIN(target->low, target->high);
    target->marks = g_malloc0(target->high - target->low + 1);
    return true;
}

static void mark_words(struct target *target, const struct section *section)
{
    for (uint32_t at = -section->address % WORD_BYTES; at + WORD_BYTES <= section->bytes; at += WORD_BYTES) {
        uint64_t word;
        memcpy(&word, section->data + at, sizeof word);
        target_mark(target, word, MARK_REACHED | MARK_TAKEN);
    }
}

static void read_relocations(struct target *target, Elf_Scn *section, const GElf_Shdr *header)
{
    GElf_Shdr table = {0};
    Elf_Scn *symbols = elf_getscn(target->elf, header->sh_link);
    Elf_Data *symbol_data = gelf_getshdr(symbols, &table) ? elf_getdata(symbols, NULL) : NULL;
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Rela relocation;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
        GElf_Sym symbol = {0};
        gelf_getsym(symbol_data, (int)GELF_R_SYM(relocation.r_info), &symbol);
        target_mark(target, symbol.st_value + (uint64_t)relocation.r_addend, MARK_REACHED | MARK_TAKEN);
        const char *name = symbol.st_name ? elf_strptr(target->elf, table.sh_link, symbol.st_name) : NULL;
        if (name)
            g_hash_table_insert(
                target->slots, GSIZE_TO_POINTER(relocation.r_offset),
                g_memdup2(&(struct slot){name, symbol.st_shndx ? symbol.st_value : 0}, sizeof(struct slot)));
    }
}

static void read_tables(struct target *target)
{
    bool has_packed_relocations = false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(target->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC))
            continue;
        const char *name = name_of(target->elf, &header);
        has_packed_relocations |= g_str_has_prefix(name, ".relr");
        target->is_go |= g_str_has_suffix(name, ".gopclntab") || g_str_has_prefix(name, ".note.go.") ||
                         g_str_equal(name, ".go.buildinfo");
        if (g_str_equal(name, "__rseq_cs"))
            target->sequences =
                (__typeof__(target->sequences)){header.sh_addr, header.sh_addr + header.sh_size};
        if (header.sh_type == SHT_RELA)
            read_relocations(target, section, &header);
        else if (g_str_equal(name, ".eh_frame"))
            target_read_fragments(target, section);
        for (uint64_t i = 0;
             (g_str_has_prefix(name, ".plt") || g_str_equal(name, ".iplt")) && i < header.sh_size; i++)
            target_mark(target, header.sh_addr + i, MARK_LINKAGE);
    }
    /* Then an address is not told from a number. */
    FOR_EACH_ROW (const struct section, section, target->sections)
        if (!section->is_code && (target->is_fixed || (has_packed_relocations && section->is_writable)))
            mark_words(target, section);
}

struct target *target_open(const char *path, GError **error)
{
    struct stat status;
    file_fd fd = file_open(path, O_RDONLY, &status, error);
    if (fd < 0)
        return NULL;
    elf_version(EV_CURRENT);
    struct target *target = g_new(struct target, 1);
    *target = (struct target){.fd = fd,
                              .elf = elf_begin(fd, ELF_C_READ_MMAP, NULL),
                              .sections = ARRAY_NEW(section, NULL),
                              .fragments = ARRAY_NEW(fragment, NULL),
                              .slots = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    GElf_Ehdr file;
    if (!gelf_getehdr(target->elf, &file) || (file.e_type != ET_EXEC && file.e_type != ET_DYN)) {
        error_set(error, "%s is not a program or a shared library.", path);
    } else if (file.e_machine != EM_X86_64 || gelf_getclass(target->elf) != ELFCLASS64) {
        error_set(error, "%s is not for x86-64, so it cannot be patched.", path);
    } else if (!read_sections(target)) {
        error_set(error, "%s takes over 1 GB of memory, so it cannot be patched.", path);
    } else {
        target->is_fixed = file.e_type == ET_EXEC;
        target->cfi = dwarf_getcfi_elf(target->elf);
        read_tables(target);
        return target;
    }
    target_free(target);
    return NULL;
}

void target_free(struct target *target)
{
    FOR_EACH_ROW (struct fragment, fragment, target->fragments)
        g_clear_pointer(&fragment->symbols, g_ptr_array_unref);
    g_array_unref(target->fragments);
    g_array_unref(target->sections);
    g_hash_table_unref(target->slots);
    if (target->cfi)
        dwarf_cfi_end(target->cfi);
    elf_end(target->elf);
    file_close(target->fd);
    g_free(target->marks);
    g_free(target);
}

const uint8_t *target_bytes(const struct target *target, uint64_t address, size_t bytes)
{
    FOR_EACH_ROW (const struct section, section, target->sections)
        if (address - section->address < section->bytes &&
            bytes <= section->bytes - (address - section->address))
            return section->data + (address - section->address);
    return NULL;
}

const struct slot *target_slot_at(const struct target *target, uint32_t address)
{
    const uint8_t *code = NULL;
    for (uint32_t i = 0; i + SLOT_JUMP_BYTES <= STUB_BYTES && target_has(target, address, MARK_LINKAGE) &&
                         (code = target_bytes(target, address + i, SLOT_JUMP_BYTES));
         i++) {
        uint32_t distance;
        memcpy(&distance, code + 2, sizeof distance);
        if (code[0] == 0xff && code[1] == 0x25)
            return g_hash_table_lookup(target->slots,
                                       GUINT_TO_POINTER(address + i + SLOT_JUMP_BYTES + distance));
    }
    return g_hash_table_lookup(target->slots, GUINT_TO_POINTER(address));
}

static int against_fragment(const void *address, const void *fragment)
{
    uint64_t at = *(const uint64_t *)address;
    return (at >= ((const struct fragment *)fragment)->high) -
           (at < ((const struct fragment *)fragment)->low);
}

struct fragment *target_fragment_at(const struct target *target, uint64_t address)
{
    return target->fragments->len ? bsearch(&address, target->fragments->data, target->fragments->len,
                                            sizeof(struct fragment), against_fragment)
                                  : NULL;
}

/* Returns false unless it is still in its register, or saved in the frame. */
static bool read_saved_words(Dwarf_Frame *frame, int number, uint32_t *words)
{
    Dwarf_Op room[3], *steps = NULL;
    size_t count = 0;
    if (dwarf_frame_register(frame, number, room, &steps, &count))
        return false;
    int64_t offset = count == 2 ? -(int64_t)steps[1].number : 0;
    *words = (uint32_t)(offset / WORD_BYTES);
    return !count ||
           (count == 2 && steps[0].atom == DW_OP_call_frame_cfa && steps[1].atom == DW_OP_plus_uconst &&
            offset > 0 && offset < MOST_ADDRESS && offset % WORD_BYTES == 0);
}

static bool read_rule(Dwarf_Frame *frame, struct frame_rule *rule)
{
    Dwarf_Op *steps = NULL;
    size_t count = 0;
    uint32_t return_words = 0;
    if (dwarf_frame_cfa(frame, &steps, &count) || count != 1 || steps->atom != DW_OP_bregx ||
        steps->number >= DWARF_RETURN_ADDRESS || steps->number2 >= MOST_ADDRESS)
        return false;
    rule->base = (uint32_t)steps->number;
    rule->offset = (uint32_t)steps->number2;
    for (int i = 0; i < SAVED_REGISTERS; i++)
        if (!read_saved_words(frame, SAVED_REGISTER_NUMBERS[i], &rule->saved_words[i]))
            return false;
    return read_saved_words(frame, DWARF_RETURN_ADDRESS, &return_words) && return_words == 1;
}

bool target_rule_at(struct target *target, uint32_t address, struct frame_rule *rule)
{
    if (address < target->last_row.low || address >= target->last_row.high) {
        Dwarf_Frame *frame = NULL;
        Dwarf_Addr end = 0;
        bool is_signal = false;
        if (!target->cfi || dwarf_cfi_addrframe(target->cfi, address, &frame))
            return false;
        dwarf_frame_info(frame, NULL, &end, &is_signal);
        /* libdw's own start of a row is too early after a remembered state. */
        target->last_row.low = address;
        target->last_row.high = (uint32_t)end;
        target->last_row.is_plain = !is_signal && read_rule(frame, &target->last_row.rule);
        free(frame);
    }
    *rule = target->last_row.rule;
    return target->last_row.is_plain;
}

bool target_is_frameless_at(struct target *target, uint32_t address)
{
    struct frame_rule rule;
    return target_rule_at(target, address, &rule) && rule.base == DWARF_STACK_POINTER &&
           rule.offset == WORD_BYTES;
}
