#include "preload/sites/functions.h"

#include "format/notes.h"
#include "preload/base/lock.h"
#include "preload/base/memory.h"
#include "preload/base/table.h"
#include "preload/base/text.h"
#include "preload/process/process.h"
#include "preload/sites/code.h"
#include "preload/sites/linkage.h"
#include "preload/store/store.h"

enum { MODULE_NUMBER_SHIFT = 47, LINE_DIGITS = 10 };

struct identity {
    struct module *module;
    uint64_t address; /* as in the module's file */
    const char *name;
};

struct slot_search {
    uintptr_t value;
    const char *name;
};

_Static_assert(CYGPROF_KIND_ZONE_ == DUMP_KIND_ZONE && CYGPROF_KIND_FRAME_ == DUMP_KIND_FRAME &&
                   CYGPROF_KIND_COUNTER_ == DUMP_KIND_COUNTER && CYGPROF_KIND_GPU_ZONE_ == DUMP_KIND_GPU_ZONE,
               "a site's kind is its function's");

struct function *functions_all;
static struct table by_address;
static bool is_changing; /* so that a forked child knows whether it can trust the table */

static struct identity identity_at(uintptr_t address)
{
    struct module *module = modules_find(address);
    if (!module)
        return (struct identity){.address = address};
    uint64_t in_file = address - module->image.bias;
    return (struct identity){module, in_file, symbols_name(&module->symbols, in_file)};
}

/* In a program at a fixed address, a library function's official address can be the program's PLT stub. */
static const char *stub_name(const struct module *program, uint64_t address)
{
    uint32_t count = program->elf->e_type == ET_EXEC ? image_symbol_count(&program->image) : 0;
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

static struct identity identify(uintptr_t address, uintptr_t site)
{
    struct identity found = identity_at(address);
    if (found.name || !found.module)
        return found;
    found.name = stub_name(found.module, found.address);
    if (found.name) {
        uintptr_t real = linkage_find(linkage_next_provider(found.name), found.name);
        struct identity behind_stub = real ? identity_at(real) : found;
        return behind_stub.name ? behind_stub : found;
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

static void add_to_table(struct function *function)
{
    is_changing = true;
    IN_ORDER();
    table_set(&by_address, key_of(function->module, function->address), function);
    IN_ORDER();
    is_changing = false;
}

/* With room for `text_bytes` in its name and behind it. */
static struct function *make(struct function fields, size_t text_bytes)
{
    struct function *function = memory_get(sizeof *function + text_bytes);
    if (function)
        *function = fields;
    return function;
}

static struct function *publish(struct function *function)
{
    function->older = functions_all;
    function->number = functions_all ? functions_all->number + 1 : 1;
    IN_ORDER();
    functions_all = function;
    add_to_table(function);
    return function;
}

uint64_t functions_hash(uint64_t hash, const char *text)
{
    do
        hash = (hash ^ (uint8_t)*text) * UINT64_C(0x100000001b3);
    while (*text++);
    return hash;
}

/* Returns where the copy starts. */
static const char *add_with_nul(struct text *text, const char *string)
{
    const char *start = text->chars + text->length;
    text_add_bytes(text, string, text_length(string) + 1);
    return start;
}

/* All the copies of a zone that headers and templates make are one; so are all frames or counters of one
 * name. */
static struct function *find_site(struct module *module, const struct cygprof_site_ *site)
{
    bool is_by_name = site->kind == CYGPROF_KIND_FRAME_ || site->kind == CYGPROF_KIND_COUNTER_;
    const char *name = *site->name || is_by_name ? site->name : site->function;
    uint64_t hash = functions_hash(site->kind, name);
    if (!is_by_name)
        hash = functions_hash(functions_hash(hash + site->line, site->category), site->file);
    struct function fields = {
        .module = is_by_name ? NULL : module, .address = hash | UINT64_C(1) << 63, .kind = site->kind};
    struct function *function = table_get(&by_address, key_of(fields.module, fields.address));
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
    add_with_nul(&text, "");
    function->category = add_with_nul(&text, site->category);
    function->file = add_with_nul(&text, site->file);
    function->line = site->line;
    return publish(function);
}

struct function *functions_find(const struct call *call)
{
    lock_take();
    uintptr_t address = call->function & ~FRAME_BORROWED;
    struct module *module = modules_find(address);
    if (module && module->zones &&
        text_bytes_equal((const void *)address, CYGPROF_MAGIC_, sizeof CYGPROF_MAGIC_))
        return find_site(module, (const struct cygprof_site_ *)address);
    uintptr_t start = call_is_whole_frame(call) ? code_function_at(address).low : 0;
    struct identity identity = identify(start ? start : address, call->site);
    struct function *function = table_get(&by_address, key_of(identity.module, identity.address));
    size_t name_bytes = identity.name ? text_length(identity.name) : 0;
    if (function ||
        !(function = make((struct function){.module = identity.module, .address = identity.address},
                          name_bytes + 1)))
        return function;
    __builtin_memcpy(function->name, identity.name, name_bytes);
    return publish(function);
}

struct function *functions_add_adoption(struct function *above, struct function *giver)
{
    struct function *function =
        make((struct function){.kind = DUMP_KIND_ADOPTION, .giver = giver, .above = above}, 1);
    if (!function)
        return NULL;
    function->address = (uintptr_t)function;
    return publish(function);
}

static struct dump_function *record_of(const struct function *function)
{
    return function->identity == process_identity() ? (struct dump_function *)(store_base() + function->ref)
                                                    : NULL;
}

static dump_ref add_record(const void *record, size_t bytes)
{
    dump_ref ref = store_add_shared(bytes);
    if (ref)
        __builtin_memcpy(store_base() + ref, record, bytes);
    return ref;
}

static dump_ref add_text(const char *text)
{
    return *text ? store_add_text(text, text_length(text)) : 0;
}

static dump_ref add_detail(const struct function *function)
{
    if (function->kind == DUMP_KIND_ADOPTION) {
        struct dump_adoption adoption = {function->giver->ref, function->above ? function->above->ref : 0};
        return add_record(&adoption, sizeof adoption);
    }
    struct dump_site site = {
        .category = add_text(function->category), .file = add_text(function->file), .line = function->line};
    return site.file ? add_record(&site, sizeof site) : 0;
}

static bool write_record(struct function *function)
{
    lock_take();
    struct dump_function record = {.older = store_header.functions,
                                   .module = function->module ? modules_record(function->module) : 0,
                                   .name = add_text(function->name),
                                   .flags = function->flags,
                                   .address = function->address,
                                   .kind = function->kind,
                                   .detail = function->kind ? add_detail(function) : 0};
    bool is_complete = (record.module || !function->module) && (record.name || !function->name[0]) &&
                       (record.detail || !function->kind);
    function->ref = is_complete ? add_record(&record, sizeof record) : 0;
    if (!function->ref)
        return false;
    function->identity = process_identity();
    IN_ORDER();
    store_header.functions = function->ref;
    return true;
}

/* What must be in the dump before `function` can be; or that itself. A loop, since stacks may be small. */
static struct function *first_to_record(struct function *function)
{
    if (function->kind != DUMP_KIND_ADOPTION)
        return function;
    while (function->above && !record_of(function->above))
        function = function->above;
    return record_of(function->giver) ? function : function->giver;
}

dump_ref functions_record(struct function *function)
{
    while (!record_of(function))
        if (!write_record(first_to_record(function)))
            return 0;
    return function->ref;
}

void functions_set_flags(struct function *function, uint32_t flags)
{
    function->flags = flags;
    if (functions_record(function))
        record_of(function)->flags = flags;
}

void functions_after_fork(void)
{
    modules_forget_records();
    if (!is_changing)
        return;
    by_address = (struct table){0};
    for (struct function *function = functions_all; function; function = function->older)
        add_to_table(function);
}
