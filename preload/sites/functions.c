#include "preload/sites/functions.h"

#include "preload/base/lock.h"
#include "preload/base/memory.h"
#include "preload/base/table.h"
#include "preload/base/text.h"
#include "preload/process/process.h"
#include "preload/sites/code.h"
#include "preload/sites/linkage.h"
#include "preload/store/store.h"

enum { MODULE_NUMBER_SHIFT = 47 };

struct identity {
    struct module *module;
    uint64_t address; /* as in the module's file */
    const char *name;
};

struct slot_search {
    uintptr_t value;
    const char *name;
};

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

struct function *functions_find(const struct call *call)
{
    lock_take();
    uintptr_t address = call->function & ~FRAME_BORROWED;
    uintptr_t start = call_is_whole_frame(call) ? code_function_at(address).low : 0;
    struct identity identity = identify(start ? start : address, call->site);
    struct function *function = table_get(&by_address, key_of(identity.module, identity.address));
    if (function)
        return function;
    size_t name_bytes = identity.name ? text_length(identity.name) : 0;
    function = memory_get(sizeof *function + name_bytes + 1);
    if (!function)
        return NULL;
    *function =
        (struct function){.older = functions_all, .module = identity.module, .address = identity.address};
    __builtin_memcpy(function->name, identity.name, name_bytes);
    IN_ORDER();
    functions_all = function;
    add_to_table(function);
    return function;
}

static struct dump_function *record_of(const struct function *function)
{
    return function->identity == process_identity() ? (struct dump_function *)(store_base() + function->ref)
                                                    : NULL;
}

dump_ref functions_record(struct function *function)
{
    if (record_of(function))
        return function->ref;
    struct dump_function record = {
        .older = store_header.functions, .flags = function->flags, .address = function->address};
    if (function->module)
        record.module = modules_record(function->module);
    if (function->name[0])
        record.name = store_add_text(function->name, text_length(function->name));
    bool is_complete = (record.module || !function->module) && (record.name || !function->name[0]);
    function->ref = is_complete ? store_add_shared(sizeof record) : 0;
    if (!function->ref)
        return 0;
    function->identity = process_identity();
    *record_of(function) = record;
    IN_ORDER();
    store_header.functions = function->ref;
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
