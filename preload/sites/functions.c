#include "preload/sites/functions.h"

#include "preload/base/lock.h"
#include "preload/base/table.h"
#include "preload/base/text.h"
#include "preload/sites/linkage.h"
#include "preload/sites/modules.h"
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

static struct table records; /* module and address -> dump_ref */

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

static dump_ref write_record(const struct identity *identity)
{
    struct dump_function record = {.older = store_header.functions, .address = identity->address};
    if (identity->module && !(record.module = modules_record(identity->module)))
        return 0;
    if (identity->name && !(record.name = store_add_text(identity->name, text_length(identity->name))))
        return 0;
    dump_ref ref = store_add_shared(sizeof record);
    if (ref) {
        *(struct dump_function *)(store_base() + ref) = record;
        IN_ORDER();
        store_header.functions = ref;
    }
    return ref;
}

dump_ref functions_find(uintptr_t address, uintptr_t site)
{
    lock_take();
    struct identity identity = identify(address, site);
    uint64_t key = (uint64_t)(identity.module ? identity.module->number + 1 : 1) << MODULE_NUMBER_SHIFT;
    key ^= identity.address;
    dump_ref ref = (dump_ref)(uintptr_t)table_get(&records, key);
    if (!ref && (ref = write_record(&identity)))
        table_set(&records, key, (void *)(uintptr_t)ref);
    return ref;
}

void functions_forget(void)
{
    records = (struct table){0};
    modules_forget_records();
}
