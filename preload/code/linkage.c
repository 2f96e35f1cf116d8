#include "preload/code/linkage.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include "preload/base/text.h"

enum { MOST_DEPENDENCIES = 128 };

struct search {
    uintptr_t caller;
    const char *name;
    const struct link_map *provider;
};

uintptr_t linkage_find_in_vdso(const char *name)
{
    const Elf64_Ehdr *elf = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!elf)
        return 0;
    struct image_segments segments = image_segments_of(elf, 0);
    uintptr_t bias = (uintptr_t)elf - image_segment(segments, PT_LOAD, NULL)->p_vaddr;
    struct image image =
        image_of(bias, (const Elf64_Dyn *)(bias + image_segment(segments, PT_DYNAMIC, NULL)->p_vaddr));
    return image_find(&image, name);
}

uintptr_t linkage_find(const struct link_map *module, const char *name)
{
    if (!module)
        return 0;
    struct image image = image_of(module->l_addr, module->l_ld);
    return image_find(&image, name);
}

const struct link_map *linkage_next_provider(const char *name)
{
    bool passed_self = false;
    for (const struct link_map *module = _r_debug.r_map; module; module = module->l_next) {
        if (passed_self && linkage_find(module, name))
            return module;
        passed_self |= module->l_ld == _DYNAMIC;
    }
    return NULL;
}

uintptr_t linkage_find_next(const char *name)
{
    return linkage_find(linkage_next_provider(name), name);
}

uintptr_t linkage_find_at_start(const char *name)
{
    uintptr_t found = 0;
    for (const struct link_map *module = _r_debug.r_map; module && !found; module = module->l_next) {
        found = linkage_find(module, name);
        if (text_after(text_base_name(module->l_name), "libc.so"))
            break;
    }
    return found;
}

static const struct link_map *module_named(const char *needed)
{
    const struct link_map *module = _r_debug.r_map;
    while (module && !text_equal(text_base_name(module->l_name), text_base_name(needed)))
        module = module->l_next;
    return module;
}

/* Breadth first, as the loader searches. */
static const struct link_map *provider_needed_by(const struct link_map *start, const char *name)
{
    const struct link_map *queue[MOST_DEPENDENCIES] = {start};
    size_t count = 1;
    for (size_t i = 0; i < count; i++) {
        struct image image = image_of(queue[i]->l_addr, queue[i]->l_ld);
        if (image.dynamic != _DYNAMIC && image_find(&image, name))
            return queue[i];
        for (const Elf64_Dyn *entry = image.dynamic; entry && entry->d_tag != DT_NULL; entry++) {
            const struct link_map *needed =
                entry->d_tag == DT_NEEDED ? module_named(image.strings + entry->d_un.d_val) : NULL;
            if (needed && count < MOST_DEPENDENCIES)
                queue[count++] = needed;
        }
    }
    return NULL;
}

static int search_while_locked(struct dl_phdr_info *first, size_t size, void *context)
{
    (void)first, (void)size;
    struct search *search = context;
    struct dl_find_object caller;
    if (!_dl_find_object((void *)search->caller, &caller))
        search->provider = provider_needed_by(caller.dlfo_link_map, search->name);
    if (!search->provider)
        search->provider = linkage_next_provider(search->name);
    return 1;
}

const struct link_map *linkage_provider_for(uintptr_t caller, const char *name)
{
    struct search search = {caller, name, NULL};
    dl_iterate_phdr(search_while_locked, &search);
    return search.provider;
}
