#include "preload/code/modules.h"

#include <dlfcn.h>
#include <sys/resource.h>

#include "format/notes.h"
#include "preload/base/files.h"
#include "preload/base/mapping.h"
#include "preload/base/memory.h"
#include "preload/base/text.h"
#include "preload/code/call.h"
#include "preload/code/dormant.h"
#include "preload/config/launch.h"
#include "preload/store/store.h"

struct lock modules_lock;
struct module *modules_all;
uint32_t modules_generation;
uint32_t modules_closing;

/* Of the module that is being added. */
static char path_chars[PATH_MAX];

static bool calls_frame_hooks(const struct object *object, const struct image *image)
{
    return object->plan || image_each_note(object->segments, HOOK_STUBS_NOTE_NAME, NULL, NULL) ||
           image_imports(image, HOOK_FRAME_ENTER_NAME);
}

bool modules_is_profiled(const struct object *object)
{
    struct image image = image_of(object->map->l_addr, object->map->l_ld);
    return image_imports(&image, HOOK_ENTER_NAME) || calls_frame_hooks(object, &image) ||
           image_each_note(object->segments, CYGPROF_MAGIC_, NULL, NULL);
}

bool modules_file_matches(int fd, struct image_segments segments)
{
    static char start[ARCH_PAGE_BYTES / 4];
    const Elf64_Phdr *first = image_segment(segments, PT_LOAD, NULL);
    long bytes = (long)least(sizeof start, first->p_filesz);
    return SYS(pread64, fd, start, bytes, first->p_offset) == bytes &&
           text_bytes_equal(start, (const void *)(segments.bias + first->p_vaddr), (size_t)bytes);
}

static void view_code(struct module *module, int fd)
{
    const Elf64_Phdr *segment = NULL;
    while ((segment = image_segment(module->object.segments, PT_LOAD, segment)) &&
           segment->p_flags != (PF_R | PF_X))
        ;
    if (!segment || !dormant_are_in(&module->object) || module->object.plan ||
        sys_limit(RLIMIT_AS) != RLIM_INFINITY)
        return;
    uint64_t lead = segment->p_vaddr % ARCH_PAGE_BYTES;
    module->code = (struct span){segment->p_vaddr - lead,
                                 round_up(segment->p_vaddr + segment->p_filesz, ARCH_PAGE_BYTES)};
    module->file_code = mapping_create(module->code.high - module->code.low, PROT_READ, MAP_PRIVATE, fd,
                                       segment->p_offset - lead);
}

static bool read_file(struct module *module, const char *path)
{
    struct stat file = {0};
    int fd = files_open(path, O_RDONLY);
    if (fd < 0)
        return false;
    bool matches = SYS(fstat, fd, &file) == 0 && modules_file_matches(fd, module->object.segments);
    if (matches) {
        module->facts.file_bytes = (uint64_t)file.st_size;
        module->facts.file_mtime_ns =
            (uint64_t)file.st_mtim.tv_sec * 1000000000 + (uint64_t)file.st_mtim.tv_nsec;
        symbols_from_file(&module->symbols, fd, (uint64_t)file.st_size);
        if (!module->file_code)
            view_code(module, fd);
    }
    SYS(close, fd);
    return matches;
}

/* Leaves the path in path_chars. */
static void find_file(void *context)
{
    static char folder[PATH_MAX];
    struct module *module = context;
    const char *self = "/proc/thread-self/exe";
    struct text path = text_in(path_chars, sizeof path_chars);
    if (!objects_is_program(&module->object)) {
        SYS(getcwd, folder, sizeof folder);
        text_add_path(&path, folder, module->object.map->l_name);
        read_file(module, path.chars);
        return;
    }
    /* /proc may be missing, or name the loader if the program was started through it. */
    long length = read_file(module, self) ? SYS(readlink, self, path_chars, sizeof path_chars - 1) : 0;
    if (length > 0) {
        path_chars[length] = '\0';
    } else {
        text_add(&path, launch.program);
        read_file(module, path.chars);
    }
}

static void examine(struct module *module)
{
    files_do(find_file, module);
    if (!module->symbols.table)
        symbols_from_image(&module->symbols, &module->image);
    symbols_index(&module->symbols);
    if (objects_is_program(&module->object))
        module->facts.flags |= DUMP_MODULE_PROGRAM;
    if (calls_frame_hooks(&module->object, &module->image))
        module->facts.flags |= DUMP_MODULE_INSTRUMENTED | DUMP_MODULE_WHOLE_FRAMES;
    if (module->object.plan)
        module->facts.flags |= DUMP_MODULE_PATCHED;
    if (image_imports(&module->image, HOOK_ENTER_NAME))
        module->facts.flags |= DUMP_MODULE_INSTRUMENTED;
    struct image_bytes id = image_build_id(module->object.segments);
    module->build_id_bytes = (uint32_t)least(id.count, sizeof module->build_id);
    __builtin_memcpy(module->build_id, id.start, module->build_id_bytes);
    module->facts.names_hash = id.count ? 0 : symbols_hash(&module->symbols);
}

static bool is_same_build(const struct module *a, const struct module *b)
{
    if (a->build_id_bytes || b->build_id_bytes)
        return text_bytes_equal(a->build_id, b->build_id, sizeof a->build_id);
    return a->facts.file_bytes && a->facts.file_bytes == b->facts.file_bytes &&
           a->facts.names_hash == b->facts.names_hash && a->facts.file_mtime_ns == b->facts.file_mtime_ns;
}

/* Other threads and forked children see the list at any moment, so a module is complete before they can find
 * it. */
static struct module *adopt(const struct object *object)
{
    ASSERT(lock_is_held(&modules_lock));
    struct module fresh = {.object = *object, .image = image_of(object->map->l_addr, object->map->l_ld)};
    examine(&fresh);
    for (struct module *module = modules_all; module; module = module->older) {
        if (!module->object.map && is_same_build(module, &fresh) &&
            (fresh.build_id_bytes || text_equal(module->path, path_chars))) {
            module->image = fresh.image;
            module->object.segments = object->segments;
            module->object.plan = object->plan;
            module->facts.flags |= fresh.facts.flags;
            module->loads++;
            module->symbols = fresh.symbols;
            module->code = fresh.file_code ? fresh.code : module->code;
            module->file_code = fresh.file_code;
            IN_ORDER();
            module->object.map = object->map;
            return module;
        }
    }
    struct module *module = memory_get(sizeof *module + text_length(path_chars) + 1);
    if (!module) {
        symbols_release(&fresh.symbols);
        return NULL;
    }
    *module = fresh;
    __builtin_memcpy(module->path, path_chars, text_length(path_chars));
    module->older = modules_all;
    module->number = modules_all ? modules_all->number + 1 : 1;
    IN_ORDER();
    modules_all = module;
    return module;
}

static struct module *known_as(const struct object *object)
{
    struct module *module = __atomic_load_n(&modules_all, __ATOMIC_ACQUIRE);
    while (module &&
           (module->object.map != object->map || module->object.segments.first != object->segments.first))
        module = module->older;
    return module;
}

struct module *modules_known(uintptr_t address)
{
    struct object object = objects_find(address);
    return object.map ? known_as(&object) : NULL;
}

struct module *modules_find(uintptr_t address)
{
    struct object object = objects_find(address);
    struct module *module = object.map ? known_as(&object) : NULL;
    if (module || !object.map)
        return module;
    LOCK_SCOPE(&modules_lock);
    module = known_as(&object);
    return module ? module : adopt(&object);
}

dump_ref modules_set_ref(uint64_t *record, dump_ref ref)
{
    uint64_t found = __atomic_load_n(record, __ATOMIC_ACQUIRE);
    if (ref && found >> 32 != identity_get() >> 32)
        REPLACE(record, &found, identity_get() | ref);
    return modules_ref_in(record);
}

dump_ref modules_record(struct module *module)
{
    dump_ref ref = modules_ref_in(&module->record);
    if (ref)
        return ref;
    struct dump_module record = module->facts;
    record.path = store_add_text(module->path, text_length(module->path));
    record.build_id = module->build_id_bytes ? store_add_text(module->build_id, module->build_id_bytes) : 0;
    if (record.path && (record.build_id || !module->build_id_bytes))
        ref = store_add_copy(&record, sizeof record);
    return modules_set_ref(&module->record, ref);
}

static void unload(struct module *module)
{
    ASSERT(lock_is_held(&modules_lock));
    module->object.map = NULL;
    module->zones = NULL;
    IN_ORDER();
    symbols_release(&module->symbols);
    if (module->file_code)
        mapping_destroy((void *)module->file_code, module->code.high - module->code.low);
    module->file_code = NULL;
    if (module->pages)
        __builtin_memset(module->pages, 0, (module->code.high - module->code.low) / ARCH_PAGE_BYTES);
    modules_generation++;
    if (identity_get())
        store_call_threads();
}

/* Another thread may be unmapping any of them, so only the loader's own table is asked. */
void modules_sweep(void)
{
    LOCK_SCOPE(&modules_lock);
    for (struct module *module = modules_all; module && critical_begin_for_libc(); module = module->older) {
        struct dl_find_object found;
        if (module->object.map && !(module->facts.flags & DUMP_MODULE_PROGRAM) &&
            (_dl_find_object((void *)module->object.segments.first, &found) ||
             found.dlfo_link_map != module->object.map))
            unload(module);
    }
    for (struct plan *plan = plans_all; plan && critical_begin_for_libc(); plan = plan->older) {
        struct dl_find_object found;
        if (plan->map && (_dl_find_object((void *)plan->dynamic, &found) || found.dlfo_link_map != plan->map))
            plan->map = NULL;
    }
}

/* A library opened with RTLD_DEEPBIND prefers libc's empty hooks. Give it the ones that all others get. */
static bool bind_hook(const char *name, uintptr_t *slot, void *object)
{
    if (text_equal(name, HOOK_ENTER_NAME))
        objects_set_slot(object, slot, (uintptr_t)__cyg_profile_func_enter);
    else if (text_equal(name, HOOK_EXIT_NAME))
        objects_set_slot(object, slot, (uintptr_t)__cyg_profile_func_exit);
    return false;
}

/* The slots of link/hooks.s. The first is set last, so that no call is entered that cannot end. */
static void bind_stubs(uint32_t type, struct image_bytes content, void *object)
{
    (void)type;
    uintptr_t *slots = (uintptr_t *)(content.start + *(const int32_t *)content.start);
    objects_set_slot(object, slots + 2, (uintptr_t)__cygprof_frame_relayed);
    objects_set_slot(object, slots + 1, (uintptr_t)__cygprof_frame_leave);
    objects_set_slot(object, slots, (uintptr_t)__cygprof_frame_enter);
}

struct module *modules_add(const struct object *object)
{
    /* Whatever was at this address may have been closed by a thread that has not got to modules_sweep yet. */
    for (struct module *module = modules_all; module && !objects_is_program(object); module = module->older)
        if (module->object.map &&
            (module->object.map == object->map || module->object.segments.first == object->segments.first))
            unload(module);
    struct module *module = known_as(object);
    if (!module && !(module = adopt(object)))
        return NULL;
    if (!objects_is_program(object))
        image_each_slot(&module->image, bind_hook, &module->object);
    image_each_note(object->segments, HOOK_STUBS_NOTE_NAME, bind_stubs, &module->object);
    return module;
}
