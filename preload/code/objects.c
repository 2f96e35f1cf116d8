#include "preload/code/objects.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include "preload/arch/x86_64_code.h"
#include "preload/base/critical.h"
#include "preload/base/text.h"

struct object objects_find(uintptr_t address)
{
    struct dl_find_object found;
    const struct plan *plan = plans_at(address);
    if (!critical_begin_for_libc() || _dl_find_object((void *)(plan ? plan->dynamic : address), &found))
        return (struct object){0};
    const struct link_map *map = found.dlfo_link_map;
    /* An executable's program headers may have been moved, and with gaps between its segments `found`
     * describes just one. Of a library whose first page is not its ELF header, nothing more can be learnt. */
    if (!map->l_name[0])
        return (struct object){
            map,
            {(const Elf64_Phdr *)getauxval(AT_PHDR), (uint32_t)getauxval(AT_PHNUM), map->l_addr},
            plans_of(map)};
    const Elf64_Ehdr *elf = found.dlfo_map_start;
    if (!elf || !text_bytes_equal(elf, ELFMAG, SELFMAG) ||
        elf->e_phoff >= (uintptr_t)found.dlfo_map_end - (uintptr_t)elf)
        return (struct object){0};
    return (struct object){map, image_segments_of(elf, map->l_addr), plans_of(map)};
}

struct span objects_segment_at(const struct object *object, uintptr_t address, uint32_t having,
                               uint32_t lacking)
{
    if (object->plan && span_has(object->plan->span, address))
        return ((PF_R | PF_X) & (having | lacking)) == having ? object->plan->span : (struct span){0};
    for (const Elf64_Phdr *segment = NULL; (segment = image_segment(object->segments, PT_LOAD, segment));) {
        uintptr_t start = object->segments.bias + segment->p_vaddr;
        struct span span = {start, start + segment->p_memsz};
        if (span_has(span, address) && (segment->p_flags & (having | lacking)) == having)
            return span;
    }
    return (struct span){0};
}

/* Segments are mapped in whole pages. */
static bool has_bytes(const struct object *object, uintptr_t address, size_t bytes, uint32_t having)
{
    return address + bytes <= round_up(objects_segment_at(object, address, having, 0).high, ARCH_PAGE_BYTES);
}

bool objects_has_code(const struct object *object, uintptr_t address, size_t bytes)
{
    return has_bytes(object, address, bytes, PF_R | PF_X);
}

void objects_set_slot(const struct object *object, uintptr_t *slot, uintptr_t value)
{
    if (*slot == value || !objects_segment_at(object, (uintptr_t)slot, PF_W, 0).high)
        return;
    const Elf64_Phdr *relro = image_segment(object->segments, PT_GNU_RELRO, NULL);
    uintptr_t start = relro ? object->segments.bias + relro->p_vaddr : 0;
    uintptr_t page = (uintptr_t)slot & ~(uintptr_t)(ARCH_PAGE_BYTES - 1);
    bool is_sealed =
        relro && page + ARCH_PAGE_BYTES > start && page + ARCH_PAGE_BYTES <= start + relro->p_memsz;
    if (is_sealed && SYS(mprotect, page, ARCH_PAGE_BYTES, PROT_READ | PROT_WRITE))
        return;
    *slot = value;
    if (is_sealed)
        SYS(mprotect, page, ARCH_PAGE_BYTES, PROT_READ);
}

uintptr_t *objects_stub_slot(const struct object *object, uintptr_t code)
{
    uintptr_t slot =
        code && objects_has_code(object, code, ARCH_STUB_BYTES) ? arch_stub_slot((const uint8_t *)code) : 0;
    return slot && has_bytes(object, slot, sizeof slot, PF_R) ? (uintptr_t *)slot : NULL;
}

uintptr_t *objects_slot_behind(const struct object *object, uintptr_t code)
{
    if (!objects_has_code(object, code, ARCH_LONG_BRANCH_BYTES))
        return NULL;
    struct arch_branch branch = arch_branch_at((const uint8_t *)code);
    uintptr_t *slot = NULL;
    uintptr_t target = branch.target;
    /* A linker may leave a call of a stub going through the GOT. */
    if (branch.is_indirect) {
        if (target % sizeof target || !has_bytes(object, target, sizeof target, PF_R))
            return NULL;
        slot = (uintptr_t *)target;
        target = *slot;
    }
    uintptr_t *further = objects_stub_slot(object, target);
    return further && (uintptr_t)further % sizeof *further == 0 ? further : slot;
}
