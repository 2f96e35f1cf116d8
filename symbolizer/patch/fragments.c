/* Reads a target's unwind table, and the exception tables that it points to. */
#include <dwarf.h>
#include <string.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/patch/target.h"

struct cursor {
    const struct target *target;
    uint64_t address;
    bool has_failed;
};

struct encodings {
    uint8_t function, exceptions;
    bool is_known;
};

static uint64_t read_fixed(struct cursor *cursor, size_t bytes)
{
    uint64_t value = 0;
    const uint8_t *data = target_bytes(cursor->target, cursor->address, bytes);
    if (data)
        memcpy(&value, data, bytes);
    cursor->has_failed |= !data;
    cursor->address += bytes;
    return value;
}

static uint64_t read_leb128(struct cursor *cursor)
{
    uint64_t value = 0, byte = 0x80;
    for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7)
        value |= ((byte = read_fixed(cursor, 1)) & 0x7f) << shift;
    return value;
}

static uint64_t read_encoded(struct cursor *cursor, unsigned encoding)
{
    uint64_t place = cursor->address, value = 0;
    switch (encoding & 0xf) {
    case DW_EH_PE_uleb128:
        value = read_leb128(cursor);
        break;
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4:
        value = (uint64_t)(int32_t)read_fixed(cursor, sizeof(int32_t));
        break;
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        value = read_fixed(cursor, sizeof value);
        break;
    default:
        cursor->has_failed = true;
    }
    cursor->has_failed |= (encoding & 0x70) > DW_EH_PE_pcrel;
    return value && (encoding & 0x70) == DW_EH_PE_pcrel ? value + place : value;
}

/* Returns false if it cannot be read. */
static bool mark_handlers(struct target *target, const struct fragment *fragment, uint64_t table)
{
    struct cursor cursor = {target, table, false};
    unsigned encoding = (unsigned)read_fixed(&cursor, 1);
    uint64_t pads = encoding == DW_EH_PE_omit ? fragment->low : read_encoded(&cursor, encoding);
    if (read_fixed(&cursor, 1) != DW_EH_PE_omit)
        read_leb128(&cursor);
    encoding = (unsigned)read_fixed(&cursor, 1);
    uint64_t end = read_leb128(&cursor);
    end += cursor.address;
    for (uint64_t marked = fragment->low; cursor.address < end && !cursor.has_failed;) {
        uint64_t start = fragment->low + read_encoded(&cursor, encoding);
        uint64_t after = start + read_encoded(&cursor, encoding);
        uint64_t pad = read_encoded(&cursor, encoding);
        read_leb128(&cursor);
        if (!pad)
            continue;
        target_mark(target, pads + pad, MARK_REACHED);
        for (marked = MAX(marked, start); marked < MIN(after, fragment->high); marked++)
            target_mark(target, marked, MARK_GUARDED);
    }
    return !cursor.has_failed;
}

static struct encodings encodings_of(const Dwarf_CIE *common, struct cursor cursor)
{
    struct encodings encodings = {DW_EH_PE_absptr, DW_EH_PE_omit, *common->augmentation == 'z'};
    for (const char *letter = common->augmentation + 1; encodings.is_known && *letter; letter++) {
        if (*letter == 'R')
            encodings.function = (uint8_t)read_fixed(&cursor, 1);
        else if (*letter == 'L')
            encodings.exceptions = (uint8_t)read_fixed(&cursor, 1);
        else if (*letter == 'P')
            read_encoded(&cursor, (unsigned)read_fixed(&cursor, 1));
        encodings.is_known = strchr("RLPS", *letter) && !cursor.has_failed;
    }
    return encodings;
}

static void add_fragment(struct target *target, struct encodings encodings, struct cursor cursor)
{
    uint64_t low = read_encoded(&cursor, encodings.function);
    uint64_t bytes = read_encoded(&cursor, encodings.function & 0xf);
    if (cursor.has_failed || !bytes || low < target->low || low >= target->high ||
        !target_bytes(target, low, bytes) || bytes > target->high - low)
        return;
    struct fragment fragment = {.low = (uint32_t)low, .high = (uint32_t)(low + bytes)};
    read_leb128(&cursor);
    uint64_t table = encodings.exceptions == DW_EH_PE_omit ? 0 : read_encoded(&cursor, encodings.exceptions);
    fragment.is_obscure = cursor.has_failed || (table && !mark_handlers(target, &fragment, table));
    g_array_append_val(target->fragments, fragment);
}

static int by_low(const void *a, const void *b)
{
    return NUMBER_ORDER(((const struct fragment *)a)->low, ((const struct fragment *)b)->low);
}

static void drop_overlaps(GArray *fragments)
{
    g_array_sort(fragments, by_low);
    struct fragment *all = (struct fragment *)fragments->data;
    unsigned kept = 0;
    for (unsigned i = 0; i < fragments->len; i++) {
        if (kept && all[i].low < all[kept - 1].high)
            all[kept - 1].is_obscure |= all[i].low != all[kept - 1].low || all[i].high != all[kept - 1].high;
        else
            all[kept++] = all[i];
    }
    g_array_set_size(fragments, kept);
}

void target_read_fragments(struct target *target, Elf_Scn *section)
{
    GElf_Shdr header;
    Elf_Data *data = gelf_getshdr(section, &header) ? elf_rawdata(section, NULL) : NULL;
    const unsigned char *kind = (const unsigned char *)elf_getident(target->elf, NULL);
    Dwarf_CFI_Entry entry, common;
    Dwarf_Off next = 0, ignored = 0;
    for (Dwarf_Off at = 0; data && data->d_buf && !dwarf_next_cfi(kind, data, true, at, &next, &entry);
         at = next) {
        if (dwarf_cfi_cie_p(&entry) ||
            dwarf_next_cfi(kind, data, true, entry.fde.CIE_pointer, &ignored, &common) ||
            !dwarf_cfi_cie_p(&common))
            continue;
        uint64_t bias = header.sh_addr - (uintptr_t)data->d_buf;
        struct encodings encodings = encodings_of(
            &common.cie, (struct cursor){target, bias + (uintptr_t)common.cie.augmentation_data, false});
        if (encodings.is_known)
            add_fragment(target, encodings,
                         (struct cursor){target, bias + (uintptr_t)entry.fde.start, false});
    }
    drop_overlaps(target->fragments);
}
