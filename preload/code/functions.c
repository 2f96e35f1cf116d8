#include "preload/code/functions.h"

#include "format/notes.h"
#include "format/requests.h"
#include "preload/base/map.h"
#include "preload/base/memory.h"
#include "preload/base/text.h"
#include "preload/code/linkage.h"
#include "preload/code/unwind.h"
#include "preload/store/store.h"

enum { MODULE_NUMBER_SHIFT = 47, LINE_DIGITS = 10 };

struct location {
    struct module *module;
    uint64_t address; /* as in the module's file */
    const char *name;
};

struct slot_search {
    uintptr_t value;
    const char *name;
};

_Static_assert(CYGPROF_KIND_ZONE_ == DUMP_KIND_ZONE && CYGPROF_KIND_FRAME_ == DUMP_KIND_FRAME &&
                   CYGPROF_KIND_COUNTER_ == DUMP_KIND_COUNTER &&
                   CYGPROF_KIND_GPU_ZONE_ == DUMP_KIND_GPU_ZONE && CYGPROF_KIND_SPAN_ == DUMP_KIND_SPAN &&
                   CYGPROF_KIND_TAG_ == DUMP_KIND_TAG,
               "a site's kind is its function's");

struct function *functions_all;
static struct map by_address;

static struct location location_at(uintptr_t address)
{
    struct module *module = modules_find(address);
    if (!module)
        return (struct location){.address = address};
    uint64_t in_file = address - module->image.bias;
    return (struct location){module, in_file, symbols_name(&module->symbols, in_file)};
}

/* In a program at a fixed address, a library function's official address can be the program's PLT stub. */
static const char *stub_name(const struct module *program, uint64_t address)
{
    uint32_t count = !program->image.bias ? image_symbol_count(&program->image) : 0;
    for (uint32_t i = 1; i < count; i++) {
        const Elf64_Sym *symbol = &program->image.symbols[i];
        if (symbol->st_shndx == SHN_UNDEF && symbol->st_value == address)
            return program->image.strings + symbol->st_name;
    }
    return NULL;
}

static bool holds_value(const char *name, uintptr_t *slot, void *context)
{
    struct slot_search *search = context;
    if (*slot == search->value)
        search->name = name;
    return search->name;
}

static struct location identify(uintptr_t address, uintptr_t site)
{
    struct location found = location_at(address);
    if (found.name || !found.module)
        return found;
    found.name = stub_name(found.module, found.address);
    if (found.name) {
        uintptr_t real = linkage_find_next(found.name);
        struct location behind_stub = real ? location_at(real) : found;
        return behind_stub.name ? behind_stub : found;
    }
    /* A function with clones for several processors has the address of a PLT entry, which leads to this
     * one's. */
    const uintptr_t *slot = objects_stub_slot(&found.module->object, address);
    if (slot) {
        struct location clone = location_at(*slot);
        if (clone.name)
            return clone;
    }
    /* An inlined libc function can have the address of one of its nameless variants for this CPU. */
    const struct module *user = modules_find(site);
    struct slot_search search = {address, NULL};
    if (user && user != found.module)
        image_each_slot(&user->image, holds_value, &search);
    found.name = search.name;
    return found;
}

static uint64_t key_of(const struct module *module, uint64_t address)
{
    return (uint64_t)(module ? module->number + 1 : 1) << MODULE_NUMBER_SHIFT ^ address;
}

static size_t bytes_for(size_t text_bytes)
{
    return sizeof(struct function) + text_bytes;
}

/* With room for `text_bytes` in its name and behind it. */
static struct function *make(struct function fields, size_t text_bytes)
{
    static uint32_t count;
    struct function *function = memory_get(bytes_for(text_bytes));
    fields.number = __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
    if (function)
        *function = fields;
    return function;
}

/* Returns another thread's, if that has been first. */
static struct function *publish(struct function *function, size_t text_bytes)
{
    struct function *first = map_add(&by_address, key_of(function->module, function->address), function);
    if (first != function) {
        memory_put(function, bytes_for(text_bytes));
        return first;
    }
    function->older = __atomic_load_n(&functions_all, __ATOMIC_ACQUIRE);
    while (!REPLACE(&functions_all, &function->older, function))
        ;
    return function;
}

/* All the copies of a zone that headers and templates make are one; so are all other sites of one kind and
 * name. */
static struct function *find_site(struct module *module, const struct cygprof_site_ *site)
{
    bool is_by_name = site->kind != CYGPROF_KIND_ZONE_ && site->kind != CYGPROF_KIND_GPU_ZONE_;
    const char *name = *site->name || is_by_name ? site->name : site->function;
    uint64_t hash = text_hash(site->kind, name);
    if (!is_by_name)
        hash = text_hash(text_hash(hash + site->line, site->category), site->file);
    struct function fields = {
        .module = is_by_name ? NULL : module, .address = hash | UINT64_C(1) << 63, .kind = site->kind};
    struct function *function = map_get(&by_address, key_of(fields.module, fields.address));
    size_t bytes =
        text_length(name) + 1 + LINE_DIGITS + text_length(site->category) + text_length(site->file) + 4;
    if (function || !(function = make(fields, bytes)))
        return function;
    struct text text = text_in(function->name, bytes);
    text_add(&text, name);
    if (name != site->name) {
        text_add(&text, ":");
        text_add_number(&text, site->line, 10, 1);
    }
    text_add_entry(&text, "");
    function->category = text_add_entry(&text, site->category);
    function->file = text_add_entry(&text, site->file);
    function->line = site->line;
    return publish(function, bytes);
}

/* Adds the symbols at the function's address other than its name, as far as they fit, and returns their size.
 */
static size_t add_aliases(struct text *text, const struct location *location)
{
    enum { MOST_ALIASES = 64 };
    size_t bytes = 0;
    uint32_t cursor = 0;
    const char *alias = NULL;
    for (int i = 0; location->module && i < MOST_ALIASES &&
                    (alias = symbols_next_name(&location->module->symbols, location->address, &cursor));
         i++) {
        if (alias == location->name)
            continue;
        bytes += text_length(alias) + 1;
        if (text)
            text_add_entry(text, alias);
    }
    return bytes;
}

struct function *functions_known(const struct module *module, uint64_t address)
{
    return map_get(&by_address, key_of(module, address));
}

static struct function *find_at(struct location location)
{
    struct function *function = functions_known(location.module, location.address);
    if (function)
        return function;
    const char *name = location.name ? location.name : "";
    struct function fields = {.module = location.module,
                              .address = location.address,
                              .alias_bytes = (uint32_t)add_aliases(NULL, &location)};
    size_t bytes = text_length(name) + fields.alias_bytes + 2;
    if (!(function = make(fields, bytes)))
        return NULL;
    struct text text = text_in(function->name, bytes);
    text_add_entry(&text, name);
    add_aliases(&text, &location);
    return publish(function, bytes);
}

struct function *functions_at(struct module *module, uint64_t address)
{
    return find_at((struct location){module, address, symbols_name(&module->symbols, address)});
}

struct function *functions_find(const struct call *call)
{
    uintptr_t address = call_function(call);
    struct module *module = modules_find(address);
    if (module && module->zones &&
        text_bytes_equal((const void *)address, CYGPROF_MAGIC_, sizeof CYGPROF_MAGIC_))
        return find_site(module, (const struct cygprof_site_ *)address);
    uintptr_t start = call_is_whole_frame(call) ? unwind_function_at(address).low : 0;
    return find_at(identify(start ? start : address, call->site));
}

struct function *functions_add_adoption(struct function *above, struct function *giver)
{
    struct function *function =
        make((struct function){.kind = DUMP_KIND_ADOPTION, .giver = giver, .above = above}, 1);
    if (!function)
        return NULL;
    function->address = (uintptr_t)function;
    return publish(function, 1);
}

struct function *functions_of_value(struct function *tag, uint64_t hash, const char *value, bool is_costly)
{
    struct function *function = map_get(&by_address, key_of(NULL, hash | UINT64_C(1) << 63));
    if (!function && tag->tag_values >= (is_costly ? DUMP_TAG_MOST_COSTLY_VALUES : DUMP_TAG_MOST_VALUES)) {
        value = NULL;
        hash = ~tag->address;
        function = map_get(&by_address, key_of(NULL, hash | UINT64_C(1) << 63));
    }
    size_t bytes = function ? 0 : text_length(tag->name) + text_length(value ? value : "") + 3;
    struct function fields = {.address = hash | UINT64_C(1) << 63, .kind = DUMP_KIND_TAG_VALUE};
    if (function || !(function = make(fields, bytes)))
        return function;
    __atomic_add_fetch(&tag->tag_values, 1, __ATOMIC_RELAXED);
    struct text text = text_in(function->name, bytes);
    text_add_entry(&text, tag->name);
    function->category = text_add_entry(&text, value ? value : "");
    function->file = tag->file;
    function->line = value ? 0 : DUMP_TAG_POOL_LINE;
    return publish(function, bytes);
}

static dump_ref ref_of(const struct function *function)
{
    return function ? modules_ref_in(&function->record) : 0;
}

static dump_ref add_text(const char *text)
{
    return *text ? store_add_text(text, text_length(text)) : 0;
}

static dump_ref add_detail(const struct function *function)
{
    if (function->kind == DUMP_KIND_FUNCTION)
        return store_add_text(function->name + text_length(function->name) + 1, function->alias_bytes);
    if (function->kind == DUMP_KIND_ADOPTION) {
        struct dump_adoption adoption = {ref_of(function->giver), ref_of(function->above)};
        return store_add_copy(&adoption, sizeof adoption);
    }
    struct dump_site site = {
        .category = add_text(function->category), .file = add_text(function->file), .line = function->line};
    return site.file ? store_add_copy(&site, sizeof site) : 0;
}

/* If two threads do this at once, one record is left with nothing that refers to it. */
static bool write_record(struct function *function)
{
    bool has_detail = function->kind || function->alias_bytes;
    struct dump_function record = {.module = function->module ? modules_record(function->module) : 0,
                                   .name = add_text(function->name),
                                   .flags = function->flags,
                                   .address = function->address,
                                   .kind = function->kind,
                                   .detail = has_detail ? add_detail(function) : 0};
    if ((!record.module && function->module) || (!record.name && function->name[0]) ||
        (!record.detail && has_detail))
        return false;
    dump_ref ref =
        modules_set_ref(&function->record, store_add_listed(&store_header.functions, sizeof record, &record,
                                                            sizeof record, &record.older));
    /* Another thread may have retired it meanwhile. */
    if (ref)
        ((struct dump_function *)(store_base() + ref))->flags =
            __atomic_load_n(&function->flags, __ATOMIC_SEQ_CST);
    return ref;
}

/* What must be in the dump before `function` can be; or that itself. A loop, since stacks may be small. */
static struct function *first_to_record(struct function *function)
{
    if (function->kind != DUMP_KIND_ADOPTION)
        return function;
    while (function->above && !ref_of(function->above))
        function = function->above;
    return ref_of(function->giver) ? function : function->giver;
}

dump_ref functions_record(struct function *function)
{
    while (!ref_of(function))
        if (!write_record(first_to_record(function)))
            return 0;
    return ref_of(function);
}

uint32_t functions_set_flags(struct function *function, uint32_t flags)
{
    uint32_t old = __atomic_exchange_n(&function->flags, flags, __ATOMIC_ACQ_REL);
    dump_ref ref = ref_of(function);
    if (ref)
        ((struct dump_function *)(store_base() + ref))->flags = flags;
    return old;
}
