#include "preload/sites/modules.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include "preload/api/zones.h"
#include "preload/base/lock.h"
#include "preload/base/memory.h"
#include "preload/base/text.h"
#include "preload/hooks.h"
#include "preload/process/launch.h"
#include "preload/process/process.h"
#include "preload/store/store.h"

/* Forked children inherit the list, so a module joins it only when it is complete. */
struct module *modules_all;
uint32_t modules_generation;
uint32_t modules_closing;

/* Returns NULL for a module whose first page is not its ELF header: nothing more can be learnt of that. */
static const Elf64_Ehdr *locate(uintptr_t address, const struct link_map **map)
{
    struct dl_find_object found;
    if (_dl_find_object((void *)address, &found))
        return NULL;
    *map = found.dlfo_link_map;
    /* For an executable with gaps between its segments, `found` describes just one segment. */
    uintptr_t program_start = getauxval(AT_PHDR) & ~(uintptr_t)(ARCH_PAGE_BYTES - 1);
    const void *start = (*map)->l_name[0] ? found.dlfo_map_start : (const void *)program_start;
    return start && text_bytes_equal(start, ELFMAG, SELFMAG) ? start : NULL;
}

static bool is_instrumented(const struct image *image)
{
    return image_imports(image, HOOK_ENTER_NAME) || image_imports(image, HOOK_FRAME_ENTER_NAME);
}

/* The headers, which hold the build id, tell whether the file is still the one that was loaded. */
static bool file_matches(int fd, const Elf64_Ehdr *elf)
{
    static char start[ARCH_PAGE_BYTES / 4];
    long bytes = (long)least(sizeof start, image_segment(elf, PT_LOAD, NULL)->p_filesz);
    return SYS(pread64, fd, start, bytes, 0) == bytes && text_bytes_equal(start, elf, (size_t)bytes);
}

static bool read_file(struct module *module, const char *path)
{
    struct stat file = {0};
    int fd = sys_open(path, O_RDONLY);
    if (fd < 0)
        return false;
    bool matches = SYS(fstat, fd, &file) == 0 && file_matches(fd, module->elf);
    if (matches) {
        module->facts.file_bytes = (uint64_t)file.st_size;
        module->facts.file_mtime_ns =
            (uint64_t)file.st_mtim.tv_sec * 1000000000 + (uint64_t)file.st_mtim.tv_nsec;
        symbols_from_file(&module->symbols, fd, (uint64_t)file.st_size);
    }
    SYS(close, fd);
    return matches;
}

/* Fills in all that is known of the module, and returns its path in a static buffer. */
static const char *examine(struct module *module)
{
    static char path_chars[PATH_MAX];
    static char folder[PATH_MAX];
    const char *self = "/proc/self/exe";
    struct text path = text_in(path_chars, sizeof path_chars);
    if (module->loaded->l_name[0]) {
        SYS(getcwd, folder, sizeof folder);
        text_add_path(&path, folder, module->loaded->l_name);
        read_file(module, path.chars);
    } else {
        module->facts.flags |= DUMP_MODULE_PROGRAM;
        /* /proc may be missing, or name the loader if the program was started through it. */
        long length = read_file(module, self) ? SYS(readlink, self, path_chars, sizeof path_chars - 1) : 0;
        if (length > 0) {
            path_chars[length] = '\0';
        } else {
            text_add(&path, launch.program);
            read_file(module, path.chars);
        }
    }
    if (!module->symbols.table)
        symbols_from_image(&module->symbols, &module->image);
    if (is_instrumented(&module->image))
        module->facts.flags |= DUMP_MODULE_INSTRUMENTED;
    if (image_imports(&module->image, HOOK_FRAME_ENTER_NAME))
        module->facts.flags |= DUMP_MODULE_WHOLE_FRAMES;
    struct image_bytes id = image_build_id(module->elf, module->image.bias);
    module->build_id_bytes = (uint32_t)least(id.count, sizeof module->build_id);
    __builtin_memcpy(module->build_id, id.start, module->build_id_bytes);
    module->facts.names_hash = id.count ? 0 : symbols_hash(&module->symbols);
    return path_chars;
}

static bool is_same_build(const struct module *a, const struct module *b)
{
    if (a->build_id_bytes || b->build_id_bytes)
        return text_bytes_equal(a->build_id, b->build_id, sizeof a->build_id);
    return a->facts.file_bytes && a->facts.file_bytes == b->facts.file_bytes &&
           a->facts.names_hash == b->facts.names_hash && a->facts.file_mtime_ns == b->facts.file_mtime_ns;
}

static struct module *adopt(const struct link_map *map, const Elf64_Ehdr *elf)
{
    struct module fresh = {.loaded = map, .elf = elf, .image = image_of(map->l_addr, map->l_ld)};
    const char *path = examine(&fresh);
    for (struct module *module = modules_all; module; module = module->older) {
        if (!module->loaded && is_same_build(module, &fresh) &&
            (fresh.build_id_bytes || text_equal(module->path, path))) {
            module->image = fresh.image;
            module->elf = elf;
            module->loads++;
            module->symbols = fresh.symbols;
            IN_ORDER();
            module->loaded = map;
            return module;
        }
    }
    struct module *module = memory_get(sizeof *module + text_length(path) + 1);
    if (!module) {
        symbols_release(&fresh.symbols);
        return NULL;
    }
    *module = fresh;
    __builtin_memcpy(module->path, path, text_length(path));
    module->older = modules_all;
    module->number = modules_all ? modules_all->number + 1 : 1;
    IN_ORDER();
    modules_all = module;
    return module;
}

struct module *modules_find(uintptr_t address)
{
    lock_take_for_libc();
    const struct link_map *map = NULL;
    const Elf64_Ehdr *elf = locate(address, &map);
    if (!elf)
        return NULL;
    for (struct module *module = modules_all; module; module = module->older)
        if (module->loaded == map && module->elf == elf)
            return module;
    return adopt(map, elf);
}

dump_ref modules_record(struct module *module)
{
    if (module->ref)
        return module->ref;
    struct dump_module record = module->facts;
    record.path = store_add_text(module->path, text_length(module->path));
    record.build_id = module->build_id_bytes ? store_add_text(module->build_id, module->build_id_bytes) : 0;
    bool complete = record.path && (record.build_id || !module->build_id_bytes);
    module->ref = complete ? store_add_shared(sizeof record) : 0;
    if (module->ref)
        *(struct dump_module *)(store_base() + module->ref) = record;
    return module->ref;
}

static void unload(struct module *module)
{
    module->loaded = NULL;
    module->zones = NULL;
    IN_ORDER();
    symbols_release(&module->symbols);
    modules_generation++;
    if (process_identity())
        store_call_threads();
}

/* Another thread may be unmapping any of them, so only the loader's own table is asked. */
void modules_sweep(void)
{
    for (struct module *module = modules_all; module; module = module->older) {
        struct dl_find_object found;
        lock_take_for_libc();
        if (module->loaded && !(module->facts.flags & DUMP_MODULE_PROGRAM) &&
            (_dl_find_object((void *)module->elf, &found) || found.dlfo_link_map != module->loaded))
            unload(module);
    }
}

static bool is_in_segment(const struct module *module, Elf64_Word type, uintptr_t page)
{
    const Elf64_Phdr *segment = image_segment(module->elf, type, NULL);
    uintptr_t start = segment ? module->image.bias + segment->p_vaddr : 0;
    return segment && page + ARCH_PAGE_BYTES > start && page + ARCH_PAGE_BYTES <= start + segment->p_memsz;
}

/* A library opened with RTLD_DEEPBIND prefers libc's empty hooks. Give it the ones that all others get. */
static bool bind_hook(const char *name, uintptr_t *slot, void *context)
{
    const struct module *module = context;
    uintptr_t hook = hooks_address(name);
    if (!hook || *slot == hook)
        return false;
    uintptr_t page = (uintptr_t)slot & ~(uintptr_t)(ARCH_PAGE_BYTES - 1);
    bool is_sealed = is_in_segment(module, PT_GNU_RELRO, page);
    if (is_sealed && SYS(mprotect, page, ARCH_PAGE_BYTES, PROT_READ | PROT_WRITE))
        return false;
    *slot = hook;
    if (is_sealed)
        SYS(mprotect, page, ARCH_PAGE_BYTES, PROT_READ);
    return false;
}

void modules_loaded(uintptr_t address)
{
    const struct link_map *map = NULL;
    const Elf64_Ehdr *elf = locate(address, &map);
    if (!elf)
        return;
    struct image image = image_of(map->l_addr, map->l_ld);
    bool has_zones = zones_are_in(elf, image.bias);
    if (!is_instrumented(&image) && !has_zones)
        return;
    process_start();
    lock_take();
    launch_claim_first();
    /* Whatever was at this address may have been closed by a thread that has not got to modules_sweep yet. */
    for (struct module *module = modules_all; module; module = module->older)
        if (module->loaded && (module->loaded == map || module->elf == elf) && map->l_name[0])
            unload(module);
    struct module *module = modules_find(address);
    if (module && map->l_name[0])
        image_each_slot(&image, bind_hook, module);
    if (module && has_zones)
        zones_attach(module);
}

void modules_program_loaded(void)
{
    lock_take_for_libc();
    modules_loaded((uintptr_t)_r_debug.r_map->l_ld);
}

void modules_forget_records(void)
{
    for (struct module *module = modules_all; module; module = module->older)
        module->ref = 0;
}
