/* Lays a plan out as an ELF file. All of it is one segment, in which an offset is an address too. */
#include <dwarf.h>
#include <string.h>

#include "format/plan.h"
#include "symbolizer/patch/writer.h"

enum { NONE, TEXT, FRAMES, INDEX, SYMBOLS, NAMES, SECTIONS, PAGE_BYTES = 4096 };

_Static_assert(sizeof(Elf64_Ehdr) + PLAN_SEGMENTS * sizeof(Elf64_Phdr) <= PLAN_HEADER_OFFSET &&
                   PLAN_HEADER_OFFSET + sizeof(struct plan_header) <= WRITER_CODE_OFFSET,
               "the headers come before the code");

/* Returns where it begins. */
static uint32_t put(GByteArray *file, const void *data, size_t bytes)
{
    g_byte_array_append(file, (const uint8_t[sizeof(uint64_t)]){0}, -file->len % sizeof(uint64_t));
    uint32_t offset = file->len;
    g_byte_array_append(file, data, (unsigned)bytes);
    return offset;
}

/* Frees the rows. */
static struct plan_list put_list(GByteArray *file, GArray *rows)
{
    struct plan_list list = {put(file, rows->data, (size_t)rows->len * g_array_get_element_size(rows)),
                             rows->len};
    g_array_unref(rows);
    return list;
}

static Elf64_Shdr section_from(struct writer *writer, const char *name, uint32_t type, uint32_t offset)
{
    uint32_t at = (uint32_t)writer->names->len;
    g_string_append_len(writer->names, name, (gssize)strlen(name) + 1);
    bool is_loaded = type == SHT_PROGBITS;
    return (Elf64_Shdr){.sh_name = at,
                        .sh_type = type,
                        .sh_flags = is_loaded ? SHF_ALLOC : 0,
                        .sh_addr = is_loaded ? offset : 0,
                        .sh_offset = offset,
                        .sh_size = writer->code->len - offset,
                        .sh_addralign = 1};
}

static void put_unwind_table(struct writer *writer, Elf64_Shdr *sections)
{
    GByteArray *file = writer->code;
    g_byte_array_append(writer->frames, (const uint8_t[sizeof(uint32_t)]){0}, sizeof(uint32_t));
    uint32_t frames = put(file, writer->frames->data, writer->frames->len);
    sections[FRAMES] = section_from(writer, ".eh_frame", SHT_PROGBITS, frames);
    const uint8_t kinds[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                             DW_EH_PE_datarel | DW_EH_PE_sdata4};
    uint32_t index = put(file, kinds, sizeof kinds);
    const uint32_t head[] = {frames - file->len, writer->descriptions->len};
    g_byte_array_append(file, (const uint8_t *)head, sizeof head);
    for (unsigned i = 0; i < writer->descriptions->len; i++) {
        uint32_t description = frames + g_array_index(writer->descriptions, uint32_t, i);
        uint32_t code = g_array_index(writer->functions, struct plan_function, i).code;
        uint32_t field = description + 2 * sizeof field, distance = code - field;
        memcpy(file->data + field, &distance, sizeof distance);
        const uint32_t entry[] = {code - index, description - index};
        g_byte_array_append(file, (const uint8_t *)entry, sizeof entry);
    }
    sections[INDEX] = section_from(writer, ".eh_frame_hdr", SHT_PROGBITS, index);
}

static void put_elf_headers(GByteArray *file, const Elf64_Shdr *sections)
{
    const Elf64_Ehdr elf = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_DYN,
        .e_machine = EM_X86_64,
        .e_version = EV_CURRENT,
        .e_phoff = sizeof elf,
        .e_shoff = put(file, sections, SECTIONS * sizeof *sections),
        .e_ehsize = sizeof elf,
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = PLAN_SEGMENTS,
        .e_shentsize = sizeof *sections,
        .e_shnum = SECTIONS,
        .e_shstrndx = NAMES};
    const Elf64_Shdr *index = &sections[INDEX];
    const Elf64_Phdr segments[PLAN_SEGMENTS] = {
        {PT_LOAD, PF_R | PF_X, 0, 0, 0, file->len, file->len, PAGE_BYTES},
        {PT_GNU_EH_FRAME, PF_R, index->sh_offset, index->sh_addr, index->sh_addr, index->sh_size,
         index->sh_size, sizeof(uint32_t)}};
    memcpy(file->data, &elf, sizeof elf);
    memcpy(file->data + sizeof elf, segments, sizeof segments);
}

GBytes *writer_finish(struct writer *writer, const struct survey *survey, const char *note)
{
    GByteArray *file = writer->code;
    struct plan_header header = {.magic = PLAN_MAGIC};
    Elf64_Shdr sections[SECTIONS] = {[TEXT] =
                                         section_from(writer, ".text", SHT_PROGBITS, WRITER_CODE_OFFSET)};
    sections[TEXT].sh_flags |= SHF_EXECINSTR;
    struct plan_function end = {UINT32_MAX, file->len, writer->sites->len, writer->hooks->len};
    put_unwind_table(writer, sections);

    header.functions = put_list(file, g_array_append_val(writer->functions, end));
    header.functions.count--;
    header.sites = put_list(file, writer->sites);
    header.hooks = put_list(file, writer->hooks);
    header.fixups = put_list(file, writer->fixups);
    header.sensitive = put_list(file, survey_find_sensitive(survey));
    header.note = put(file, note, strlen(note) + 1);
    header.symbols = put_list(file, writer->symbols);
    sections[SYMBOLS] = section_from(writer, ".symtab", SHT_SYMTAB, header.symbols.offset);
    sections[SYMBOLS].sh_link = NAMES;
    sections[SYMBOLS].sh_info = 1;
    sections[SYMBOLS].sh_entsize = sizeof(Elf64_Sym);
    sections[NAMES] = section_from(writer, ".strtab", SHT_STRTAB, 0);
    sections[NAMES].sh_offset = put(file, writer->names->str, sections[NAMES].sh_size = writer->names->len);
    put_elf_headers(file, sections);
    header.bytes = file->len;
    memcpy(file->data + PLAN_HEADER_OFFSET, &header, sizeof header);

    g_byte_array_unref(writer->frames);
    g_array_unref(writer->descriptions);
    g_string_free(writer->names, TRUE);
    return g_byte_array_free_to_bytes(file);
}
