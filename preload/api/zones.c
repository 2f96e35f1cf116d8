#include "preload/api/zones.h"

#include "common/globs.h"
#include "format/notes.h"
#include "preload/api/library.h"
#include "preload/base/text.h"
#include "preload/patch/retire.h"
#include "preload/process/process.h"
#include "preload/process/settings.h"
#include "preload/sites/functions.h"

struct category {
    struct category *older;
    char name[];
};

static struct category *categories;
static bool has_zones_off;

/* The last glob that matches decides. */
static bool is_on(const char *category)
{
    bool is_asked_for = !text_after(category, NOTES_QUIET_PREFIX);
    for (struct glob list = glob_of(settings.categories), pattern; glob_next(&list, &pattern);) {
        bool turns_off = *pattern.start == '-';
        pattern.start += turns_off || *pattern.start == '+';
        if (pattern.start < pattern.end && glob_matches_text(pattern, category))
            is_asked_for = !turns_off;
    }
    return is_asked_for;
}

static void learn_category(const char *name)
{
    for (const struct category *known = categories; known; known = known->older)
        if (text_equal(known->name, name))
            return;
    struct category *category = memory_get(sizeof *category + text_length(name) + 1);
    if (!category)
        return;
    __builtin_memcpy(category->name, name, text_length(name));
    category->older = categories;
    IN_ORDER();
    categories = category;
}

/* In a static buffer. */
static const uint8_t *work_out_switches(void)
{
    static uint8_t switches[CYGPROF_SWITCHES_];
    __builtin_memset(switches, 0, sizeof switches);
    has_zones_off = false;
    for (const struct category *category = categories; category; category = category->older) {
        size_t length = text_length(category->name);
        bool on = is_on(category->name);
        switches[CYGPROF_SWITCH_(category->name, length)] |= on;
        has_zones_off |= !on;
    }
    return switches;
}

static bool has_page_in_dump(void)
{
    if (!store_header.switches && has_zones_off && process_identity() && store_is_open()) {
        dump_ref ref = store_add_shared((size_t)2 * CYGPROF_SWITCHES_);
        store_header.switches = (dump_ref)round_up(ref, CYGPROF_SWITCHES_);
    }
    return process_identity() && store_header.switches;
}

/* The page is filled before it is put in place, so that no zone finds it empty. */
static void set_switches(struct module *module, const uint8_t *switches)
{
    void *page = (void *)module->zones->switches;
    if (has_page_in_dump()) {
        char *shared = store_base() + store_header.switches;
        __builtin_memcpy(shared, switches, CYGPROF_SWITCHES_);
        module->shares_switches |=
            SYS(mremap, shared, 0, CYGPROF_SWITCHES_, MREMAP_MAYMOVE | MREMAP_FIXED, page) > 0;
    }
    if (!module->shares_switches)
        __builtin_memcpy(page, switches, CYGPROF_SWITCHES_);
}

static void take_note(uint32_t kind, struct image_bytes content, void *context)
{
    const struct note_site *note = (const struct note_site *)content.start;
    struct module *module = context;
    module->zones = (struct cygprof_module_ *)((uintptr_t)note + (uintptr_t)(intptr_t)note->module_distance);
    if (kind == CYGPROF_KIND_ZONE_ || kind == CYGPROF_KIND_GPU_ZONE_)
        learn_category(note->strings);
}

static void see_note(uint32_t kind, struct image_bytes content, void *is_seen)
{
    (void)kind, (void)content;
    *(bool *)is_seen = true;
}

bool zones_are_in(const Elf64_Ehdr *elf, uintptr_t bias)
{
    bool is_seen = false;
    image_each_note(elf, bias, CYGPROF_MAGIC_, see_note, &is_seen);
    return is_seen;
}

void zones_attach(struct module *module)
{
    lock_take();
    if (module->zones)
        return;
    settings_read();
    image_each_note(module->elf, module->image.bias, CYGPROF_MAGIC_, take_note, module);
    module->shares_switches = false;
    module->zones->library = &library_table;
    IN_ORDER();
    work_out_switches();
    /* Zones that are off would never make a dump for `ctl` to act on. */
    if (has_zones_off)
        process_record();
    set_switches(module, work_out_switches());
}

/* A module that is being closed may be gone already. */
static struct module *modules_if_safe(void)
{
    if (!categories || modules_closing)
        return NULL;
    modules_sweep();
    return modules_all;
}

void zones_publish(void)
{
    if (!categories)
        return;
    lock_take();
    const uint8_t *switches = work_out_switches();
    for (struct module *module = modules_if_safe(); module; module = module->older)
        if (module->zones)
            set_switches(module, switches);
}

/* With every switch on, its first zone gives the child a dump of its own. */
void zones_after_fork(void)
{
    for (struct module *module = modules_if_safe(); module; module = module->older) {
        if (!module->zones || !module->shares_switches)
            continue;
        void *page = sys_map_zeros((void *)module->zones->switches, CYGPROF_SWITCHES_);
        module->shares_switches = !page;
        if (page)
            __builtin_memset(page, 1, CYGPROF_SWITCHES_);
    }
}

bool zones_is_on(const struct function *zone)
{
    return is_on(zone->category);
}

bool zones_decline(struct recorder *recorder, const struct call *call)
{
    struct function *function = has_zones_off ? tree_function(&recorder->tree, call) : NULL;
    if (!function || function->kind != DUMP_KIND_ZONE || zones_is_on(function))
        return false;
    table_set(&recorder->ignored, retire_key(call), function);
    return true;
}
