#include "preload/features/zones/zones.h"

#include "preload/base/text.h"
#include "preload/code/rules.h"
#include "preload/config/settings.h"
#include "preload/core/process.h"
#include "preload/recorder/retire.h"

struct category {
    struct category *older;
    char name[];
};

/* Guarded by modules_lock. */
static struct category *categories;
static bool has_zones_off;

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
        bool on = rules_category_is_on(category->name);
        switches[CYGPROF_SWITCH_(category->name, length)] |= on;
        has_zones_off |= !on;
    }
    return switches;
}

static bool has_page_in_dump(void)
{
    if (!store_header.switches && has_zones_off && store_is_own()) {
        dump_ref ref = store_add_shared((size_t)2 * CYGPROF_SWITCHES_);
        store_header.switches = (dump_ref)round_up(ref, CYGPROF_SWITCHES_);
    }
    return identity_get() && store_header.switches;
}

/* The page is filled before it is put in place, so that no zone finds it empty. */
static void set_switches(struct module *module, const uint8_t *switches)
{
    void *page = (void *)module->zones->switches;
    if (has_page_in_dump()) {
        __builtin_memcpy(store_base() + store_header.switches, switches, CYGPROF_SWITCHES_);
        module->shares_switches |= store_share_page(store_header.switches, page);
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

/* So that the report can tell which globs have matched none. */
static void publish_categories(void)
{
    static const struct category *published;
    size_t bytes = 1;
    if (!store_is_own() || (store_header.categories && published == categories))
        return;
    for (const struct category *category = categories; category; category = category->older)
        bytes += text_length(category->name) + 1;
    char *chars = memory_get_raw(bytes);
    if (!chars)
        return;
    struct text text = text_in(chars, bytes);
    for (const struct category *category = categories; category; category = category->older)
        text_add_entry(&text, category->name);
    store_header.categories = store_add_text(chars, text.length);
    published = categories;
    memory_put(chars, bytes);
}

static bool attach(struct module *module)
{
    LOCK_SCOPE(&modules_lock);
    if (module->zones || !image_each_note(module->object.segments, CYGPROF_MAGIC_, take_note, module))
        return false;
    settings_read();
    module->shares_switches = false;
    module->zones->library = &library_table;
    IN_ORDER();
    set_switches(module, work_out_switches());
    publish_categories();
    return true;
}

/* Zones that are off would never make a dump for `ctl` to act on. */
static void load_module(struct module *module)
{
    if (attach(module) && has_zones_off)
        process_record();
}

/* A module that is being closed may be gone already. */
static struct module *modules_if_safe(void)
{
    if (!categories || modules_closing)
        return NULL;
    modules_sweep();
    return modules_all;
}

static void publish(void)
{
    if (!categories)
        return;
    LOCK_SCOPE(&modules_lock);
    publish_categories();
    const uint8_t *switches = work_out_switches();
    for (struct module *module = modules_if_safe(); module; module = module->older)
        if (module->zones)
            set_switches(module, switches);
}

/* With every switch on, its first zone gives the child a dump of its own. */
static void after_fork(void)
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

/* A zone that is off may come all the same, if it shares its switch or `ctl` has turned them all on. */
static bool declines(struct recorder *recorder, const struct call *call)
{
    struct function *function = has_zones_off ? tree_function(&recorder->tree, call) : NULL;
    if (!function || function->kind != DUMP_KIND_ZONE || rules_category_is_on(function->category))
        return false;
    table_set(&recorder->ignored, retire_key(call), function);
    return true;
}

const struct feature zones_feature = {
    .settings_changed = publish, .forked = after_fork, .module_loaded = load_module, .declines = declines};
