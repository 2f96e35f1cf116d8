#include "preload/features/patching/patching.h"

#include <sys/auxv.h>
#include <sys/single_threaded.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/globs.h"
#include "preload/arch/x86_64_code.h"
#include "preload/base/complain.h"
#include "preload/base/files.h"
#include "preload/base/memory.h"
#include "preload/base/text.h"
#include "preload/code/call.h"
#include "preload/code/rules.h"
#include "preload/config/launch.h"
#include "preload/config/settings.h"
#include "preload/core/gate.h"
#include "preload/core/process.h"
#include "preload/features/patching/fetch.h"
#include "preload/features/patching/unwinders.h"
#include "preload/store/store.h"

enum { REACH = INT32_MAX, PLACE_STEP = 1 << 20, LOWEST_PLACE = 1 << 20, NOTE_BYTES = 4096 };

struct job {
    struct object object;
    struct span module; /* all its segments */
    const char *name, *globs;
    struct plan *plan;
};

static struct span span_of(const struct object *object)
{
    struct span span = {UINTPTR_MAX, 0};
    for (const Elf64_Phdr *segment = NULL; (segment = image_segment(object->segments, PT_LOAD, segment));) {
        span.low = least(span.low, object->segments.bias + segment->p_vaddr);
        span.high = greatest(span.high, object->segments.bias + segment->p_vaddr + segment->p_memsz);
    }
    return span;
}

static bool is_near(const struct job *job, uintptr_t start, size_t bytes)
{
    return greatest(job->module.high, start + bytes) - least(job->module.low, start) <= REACH;
}

static uintptr_t map_at(const struct job *job, uintptr_t wanted, size_t bytes, int flags, int fd)
{
    uintptr_t start =
        (uintptr_t)sys_map((void *)wanted, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | flags, fd, 0);
    if (!start || is_near(job, start, bytes))
        return start;
    SYS(munmap, start, bytes);
    return 0;
}

/* Above a program is its heap, so there the far end is tried first. */
static uintptr_t map_near(const struct job *job, size_t bytes, int fd)
{
    uintptr_t start = map_at(job, 0, bytes, 0, fd);
    uintptr_t below = excess(job->module.low, bytes + PLACE_STEP) & -(uintptr_t)PLACE_STEP;
    for (; !start && below >= LOWEST_PLACE && is_near(job, below, bytes); below -= PLACE_STEP)
        start = map_at(job, below, bytes, MAP_FIXED_NOREPLACE, fd);
    uintptr_t above = (job->module.low + REACH - bytes) & -(uintptr_t)PLACE_STEP;
    for (; !start && above > job->module.high; above -= PLACE_STEP)
        start = map_at(job, above, bytes, MAP_FIXED_NOREPLACE, fd);
    return start;
}

/* A plugin that is loaded over and over takes no more room. */
static struct plan *find_record(const struct job *job)
{
    uint64_t name_hash = text_hash(0, job->name);
    for (struct plan *plan = plans_all; plan; plan = plan->older)
        if (!plan->map && plan->name_hash == name_hash &&
            (!plan->span.high || is_near(job, plan->span.low, plan->span.high - plan->span.low)))
            return plan;
    struct plan *plan = memory_get(sizeof *plan);
    if (plan) {
        *plan = (struct plan){.older = plans_all, .name_hash = name_hash};
        __atomic_store_n(&plans_all, plan, __ATOMIC_RELEASE);
    }
    return plan;
}

static void set_note(struct plan *plan, const char *note)
{
    char *copy =
        *note && !(plan->note && text_equal(plan->note, note)) ? memory_get(text_length(note) + 1) : NULL;
    if (copy)
        plan->note = __builtin_memcpy(copy, note, text_length(note));
}

static void map_plan(void *context)
{
    static char note[NOTE_BYTES];
    struct job *job = context;
    struct plan *plan = job->plan;
    struct span old = plan->span;
    struct plan_header header = {0};
    plan->span = (struct span){0};
    int fd = fetch_plan(&job->object, job->globs);
    if (fd < 0)
        return;
    SYS(pread64, fd, &header, sizeof header, PLAN_HEADER_OFFSET);
    *note = '\0';
    SYS(pread64, fd, note, sizeof note - 1, header.note);
    set_note(plan, note);
    uintptr_t start = !header.functions.count              ? 0
                      : old.high - old.low == header.bytes ? map_at(job, old.low, header.bytes, MAP_FIXED, fd)
                                                           : map_near(job, header.bytes, fd);
    SYS(close, fd);
    if (start)
        plan->span = (struct span){start, start + header.bytes};
    else if (header.functions.count)
        COMPLAIN("cannot patch ", job->name, ": there is no room for its trampolines within 2 GB of it.");
    else if (*note && !text_equal(job->globs, "*"))
        COMPLAIN(note);
}

static long finish_trampolines(const struct plan *plan)
{
    struct plan_header *header = (struct plan_header *)plan_header(plan);
    header->enter = (uintptr_t)__cygprof_frame_enter;
    header->leave = (uintptr_t)__cygprof_frame_leave;
    for (uint32_t i = 0; i < header->fixups.count; i++) {
        uint8_t *field = (uint8_t *)plan->span.low + PLAN_LIST(plan, const uint32_t, fixups)[i];
        uint32_t number = 0;
        __builtin_memcpy(&number, field, sizeof number);
        number += (uint32_t)(plan->bias - plan->span.low);
        __builtin_memcpy(field, &number, sizeof number);
    }
    unwinders_tell_debugger(plan);
    return SYS(mprotect, plan->span.low, header->bytes, PROT_READ | PROT_EXEC);
}

static bool is_as_planned(const struct job *job, const struct plan_site *site)
{
    uintptr_t start = job->plan->bias + site->address;
    return objects_has_code(&job->object, start, site->bytes) &&
           plan_hash(0, (const uint8_t *)start, site->bytes) == site->hash;
}

/* The rest of it stays as it was. */
static void write_site(const struct plan *plan, const struct plan_site *site)
{
    uint8_t *code = (uint8_t *)plan->bias + site->address;
    arch_write_branch(site->has_island ? arch_write_short_jump(code, site->island) : code, site->opcode,
                      plan->span.low + site->trampoline);
}

/* Returns how many functions it has left alone. */
static unsigned write_jumps(const struct job *job)
{
    const struct plan *plan = job->plan;
    const struct plan_site *sites = PLAN_LIST(plan, const struct plan_site, sites);
    const struct plan_function *function = PLAN_LIST(plan, const struct plan_function, functions);
    unsigned changed = 0;
    for (uint32_t left = plan_header(plan)->functions.count; left; left--, function++) {
        bool is_whole = true;
        for (uint32_t i = function->first_site; i < function[1].first_site; i++)
            is_whole &= is_as_planned(job, &sites[i]);
        changed += !is_whole;
        for (uint32_t i = function->first_site; is_whole && i < function[1].first_site; i++)
            write_site(plan, &sites[i]);
    }
    return changed;
}

static long protect_code(const struct object *object, int protection)
{
    long result = 0;
    for (const Elf64_Phdr *segment = NULL;
         !result && (segment = image_segment(object->segments, PT_LOAD, segment));) {
        uintptr_t start = object->segments.bias + segment->p_vaddr;
        if (segment->p_flags == (PF_R | PF_X))
            result = SYS(mprotect, start - start % ARCH_PAGE_BYTES,
                         start % ARCH_PAGE_BYTES + segment->p_memsz, protection);
    }
    return result;
}

static void note_changed_code(const struct job *job, unsigned count)
{
    static char chars[2 * NOTE_BYTES];
    struct text note = text_in(chars, sizeof chars);
    text_add_number(&note, count, 10, 1);
    text_add(&note, " of the functions of ");
    text_add(&note, job->name);
    text_add(&note, " were left alone, as their code in memory was not that of the file: a debugger or "
                    "another tool had changed it.");
    text_add(&note, job->plan->note ? " " : "");
    text_add(&note, job->plan->note ? job->plan->note : "");
    set_note(job->plan, chars);
}

static void apply(struct job *job)
{
    struct plan *plan = job->plan = find_record(job);
    if (!plan)
        return;
    files_do(map_plan, job);
    plan->bias = job->object.map->l_addr;
    plan->dynamic = (uintptr_t)job->object.map->l_ld;
    long result = plan->span.high ? finish_trampolines(plan) : 0;
    if (plan->span.high && !result)
        result = protect_code(&job->object, PROT_READ | PROT_WRITE | PROT_EXEC);
    if (result) {
        COMPLAIN("cannot patch ", job->name,
                 ", as the system forbids writable code: ", complain_cause((int)-result),
                 ". Allow that, or rebuild with cygprof cc.");
        SYS(munmap, plan->span.low, plan->span.high - plan->span.low);
        plan->span = (struct span){0};
    }
    __atomic_store_n(&plan->map, job->object.map, __ATOMIC_RELEASE);
    if (!plan->span.high)
        return;
    unsigned changed = write_jumps(job);
    protect_code(&job->object, PROT_READ | PROT_EXEC);
    if (changed)
        note_changed_code(job, changed);
}

static bool has_its_jumps(const struct plan *plan)
{
    for (uint32_t i = 0; plan->span.high && i < plan_header(plan)->functions.count; i++)
        if (plan_has_patched(plan, PLAN_LIST(plan, const struct plan_function, functions) + i))
            return true;
    return !plan->span.high;
}

/* A module that was here before may have been closed by a thread that has not got to modules_sweep yet. */
static bool is_done(const struct object *object, const char *name)
{
    for (struct plan *plan = plans_all; plan; plan = plan->older) {
        if (plan->map != object->map)
            continue;
        if (plan->name_hash == text_hash(0, name) && plan->bias == object->map->l_addr && has_its_jumps(plan))
            return true;
        plan->map = NULL;
    }
    return false;
}

/* The library, the loader and the vDSO serve the hooks, whatever their files are named. */
static bool is_untouchable(const struct link_map *map)
{
    return map->l_ld == _DYNAMIC ||
           (map->l_addr && (map->l_addr == _r_debug.r_ldbase || map->l_addr == getauxval(AT_SYSINFO_EHDR)));
}

static void consider(const struct link_map *map, bool is_new)
{
    static char globs[SETTINGS_GLOBS_BYTES];
    struct job job = {.object = map ? objects_find((uintptr_t)map->l_ld) : (struct object){0},
                      .globs = globs};
    if (job.object.map && is_new && map->l_ld != _DYNAMIC)
        unwinders_bind(&job.object);
    if (!job.object.map || is_untouchable(map))
        return;
    job.name = text_base_name(objects_is_program(&job.object) ? launch.program : map->l_name);
    glob_list_for_module(glob_of(settings.patch), job.name, objects_is_program(&job.object), globs);
    if (is_done(&job.object, job.name) || !*globs)
        return;
    job.module = span_of(&job.object);
    job.object.plan = NULL;
    apply(&job);
    if (job.plan && job.plan->note && store_is_own())
        rules_publish();
}

/* Any process may load the library, so this does not start it. */
static bool is_asked_for(void)
{
    bool is_set = false;
    for (char **entry = launch_environment(); *entry; entry++) {
        const char *value = text_after(*entry, "CYGPROF_PATCH=");
        is_set |= value && *value;
    }
    for (char **entry = launch_environment(); is_set && *entry; entry++)
        fetch_note_variable(*entry);
    return is_set;
}

void patching_module_loaded(uintptr_t address, const char *library_path)
{
    static bool has_begun, is_on;
    bool is_first = !has_begun;
    has_begun = true;
    if (!(is_on = is_first ? is_asked_for() : is_on))
        return;
    process_start();
    settings_read();
    critical_before_libc = gate_shut;
    LOCK_SCOPE(&modules_lock);
    if (is_first)
        fetch_find_command(library_path);
    const struct link_map *loaded = objects_find(address).map;
    /* The loader's lock is held, or the program has not begun, so its list stays as it is. */
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        if (map != loaded && (is_first || __libc_single_threaded))
            consider(map, is_first);
    consider(loaded, true);
}
