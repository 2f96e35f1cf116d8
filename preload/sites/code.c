#include "preload/sites/code.h"

/* .eh_frame_hdr, in the one encoding that linkers write. Offsets are from its start. */
struct unwind_index {
    uint32_t version_and_encodings;
    int32_t frames;
    uint32_t count;
    struct {
        int32_t function;
        int32_t description;
    } entries[];
};

struct unwind_description {
    uint32_t bytes;
    uint32_t common;
    int32_t function; /* from this field */
    uint32_t function_bytes;
};

enum { USUAL_VERSION_AND_ENCODINGS = 0x3b031b01 };

struct span code_function_at(uintptr_t address)
{
    const struct module *module = modules_find(address);
    const Elf64_Phdr *segment = module ? image_segment(module->elf, PT_GNU_EH_FRAME, NULL) : NULL;
    if (!segment)
        return (struct span){0};
    uintptr_t base = module->image.bias + segment->p_vaddr;
    const struct unwind_index *index = (const struct unwind_index *)base;
    if (index->version_and_encodings != USUAL_VERSION_AND_ENCODINGS || !index->count)
        return (struct span){0};
    uint32_t low = 0;
    for (uint32_t high = index->count; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;
        *(base + index->entries[middle].function <= address ? &low : &high) = middle;
    }
    const struct unwind_description *description = (const void *)(base + index->entries[low].description);
    uintptr_t start = (uintptr_t)&description->function + description->function;
    struct span function = {start, start + description->function_bytes};
    return start == base + index->entries[low].function && span_has(function, address) ? function
                                                                                       : (struct span){0};
}

struct span code_segment_at(const struct module *module, uintptr_t address, uint32_t having, uint32_t lacking)
{
    for (const Elf64_Phdr *segment = NULL; (segment = image_segment(module->elf, PT_LOAD, segment));) {
        uintptr_t start = module->image.bias + segment->p_vaddr;
        struct span span = {start, start + segment->p_memsz};
        if (span_has(span, address) && (segment->p_flags & (having | lacking)) == having)
            return span;
    }
    return (struct span){0};
}
