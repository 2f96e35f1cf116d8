#include "preload/features/budget/ledger.h"

#include "preload/base/complain.h"
#include "preload/base/mapping.h"
#include "preload/code/resting.h"
#include "preload/code/rules.h"
#include "preload/config/settings.h"
#include "preload/features/budget/ledger_memory.h"
#include "preload/recorder/retire.h"

enum { CHANGED = 2, SERIAL_SHIFT = 32 };

struct ledger *ledger;

static uint32_t serial; /* of the ledger, in this process */

/* Guarded by modules_lock. */
static struct {
    uint32_t generation;   /* that the pass under way, or the last, began at */
    uint32_t next;         /* 0 between passes */
    uint64_t parent;       /* the identity of the latest process, this or an ancestor, that has forked */
    uint32_t globs_serial; /* as the ledger was opened */

    uint8_t *states; /* as this process has followed them */
} follower;

void ledger_open(void)
{
    LOCK_SCOPE(&modules_lock);
    if (settings.budget_ppm == (ledger ? ledger->budget_ppm : 0))
        return;

    if (ledger)
        mapping_destroy(follower.states, LEDGER_MOST_FUNCTIONS);
    ledger = NULL;
    if (!settings.budget_ppm)
        return;
    follower.generation = follower.next = 0;
    follower.globs_serial = settings.globs_serial;
    follower.states =
        mapping_create(LEDGER_MOST_FUNCTIONS, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct ledger *book = follower.states ? ledger_memory_take(settings.budget_ppm) : NULL;
    if (!book) {
        COMPLAIN("cannot map memory for CYGPROF_OVERHEAD. Every call is timed.");
        return;
    }
    serial++;
    __atomic_store_n(&ledger, book, __ATOMIC_RELEASE);
}

/* The same in every process, wherever the module lies. */
static uint64_t id_of(const struct module *module)
{
    uint64_t words[2] = {0};
    if (!module)
        return 0;
    __builtin_memcpy(words, module->build_id, sizeof words);
    return (words[0] ^ words[1] ^ module->facts.file_bytes ^ (uint64_t)module->facts.names_hash << 32) | 1;
}

static struct module *module_with(uint64_t id)
{
    struct module *module = modules_all;
    while (module && (!module->object.map || id_of(module) != id))
        module = module->older;
    return module;
}

uint32_t ledger_index_at(struct ledger *book, const struct module *module, uint64_t address, bool adds)
{
    uint64_t module_id = id_of(module);
    uint64_t hash = (module_id + address) * UINT64_C(0x9e3779b97f4a7c15);
    uint32_t fresh = 0;
    for (struct ledger_entry *entry = book->entries;; hash <<= 2) {
        uint32_t *link = &entry->children[hash >> 62];
        uint32_t index = __atomic_load_n(link, __ATOMIC_ACQUIRE);
        if (!index) {
            if (!fresh && (!adds || ledger_count(book) == book->capacity ||
                           (fresh = __atomic_fetch_add(&book->count, 1, __ATOMIC_ACQ_REL)) >= book->capacity))
                return 0;
            book->entries[fresh].module_id = module_id;
            book->entries[fresh].address = address;
            if (REPLACE(link, &index, fresh))
                return fresh;
        }
        entry = &book->entries[index];
        if (entry->module_id == module_id && entry->address == address)
            return index;
    }
}

uint32_t ledger_index(struct ledger *book, struct function *function)
{
    uint32_t own_serial = __atomic_load_n(&serial, __ATOMIC_ACQUIRE);
    uint64_t known = function->entry;
    if (book != __atomic_load_n(&ledger, __ATOMIC_ACQUIRE))
        return 0;
    if (known >> SERIAL_SHIFT == own_serial)
        return (uint32_t)known;
    pause_has_faults = true;
    uint32_t index = ledger_index_at(book, function->module, function->address, true);
    function->entry = (uint64_t)own_serial << SERIAL_SHIFT | index;
    return index;
}

void ledger_set_retired(struct ledger *book, uint32_t index, bool is_retired)
{
    for (uint8_t state = book->states[index];
         (state & 1) != is_retired && !REPLACE(&book->states[index], &state, state + 1);)
        ;
    __atomic_add_fetch(&book->generation, 1, __ATOMIC_RELEASE);
}

struct module *ledger_module(const struct ledger *book, uint32_t index)
{
    return module_with(book->entries[index].module_id);
}

bool ledger_may_rest(void)
{
    return follower.globs_serial == settings.globs_serial;
}

struct function *ledger_function(const struct ledger *book, uint32_t index)
{
    struct module *module = ledger_module(book, index);
    return module ? functions_at(module, book->entries[index].address) : NULL;
}

static struct ledger_site *sites_of(const struct ledger *book)
{
    return (struct ledger_site *)(book->entries + book->capacity);
}

void ledger_add_patches(struct function *function, const struct patch *known)
{
    struct ledger *book = ledger;
    uint32_t index = book && function->patches != known ? ledger_index(book, function) : 0;
    if (!index)
        return;
    struct ledger_entry *entry = &book->entries[index];
    uint32_t most_sites = book->capacity * LEDGER_SITES_PER_FUNCTION;
    for (const struct patch *patch = function->patches; patch != known && book->site_count < most_sites;
         patch = patch->older) {
        struct ledger_site site = {id_of(patch->module), (uintptr_t)patch->opcode - patch->module->image.bias,
                                   entry->sites, patch->flags};
        uint32_t other = site.older;
        while (other && (sites_of(book)[other].address != site.address ||
                         sites_of(book)[other].module_id != site.module_id))
            other = sites_of(book)[other].older;
        uint32_t number = other ? most_sites : __atomic_fetch_add(&book->site_count, 1, __ATOMIC_RELAXED);
        if (number >= most_sites)
            continue;
        sites_of(book)[number] = site;
        while (!REPLACE(&entry->sites, &sites_of(book)[number].older, number))
            ;
        /* This process has no need to hear of its own find. */
        follower.states[index] += CHANGED;
        __atomic_add_fetch(&book->states[index], CHANGED, __ATOMIC_RELEASE);
        __atomic_add_fetch(&book->generation, 1, __ATOMIC_RELEASE);
    }
}

void ledger_take_patches(const struct ledger *book, uint32_t index, struct function *function)
{
    patches_find_known(function);
    for (uint32_t at = book->entries[index].sites; at; at = sites_of(book)[at].older) {
        const struct ledger_site *site = &sites_of(book)[at];
        struct module *module = module_with(site->module_id);
        if (module)
            patches_add(function, module, module->image.bias + site->address, site->flags);
    }
}

static void follow_one(const struct ledger *book, uint32_t index)
{
    follower.states[index] = __atomic_load_n(&book->states[index], __ATOMIC_ACQUIRE);
    bool is_retired = follower.states[index] & 1, is_parent = follower.parent == identity_get();
    struct module *module = ledger_module(book, index);
    uint64_t address = book->entries[index].address;
    if (module && address & LEDGER_PAGE)
        retire_page(module, address & ~LEDGER_PAGE, is_retired && ledger_may_rest());
    if (!module || address & LEDGER_PAGE)
        return;
    /* The dump of whoever has decided is to tell, as the others may never meet the function. */
    bool is_own = book->entries[index].decider == store_header.pid;
    bool rests = book->entries[index].rests && ledger_may_rest();
    struct function *function =
        rests && !is_own ? functions_known(module, address) : functions_at(module, address);
    if (!function)
        return;
    function->entry = (uint64_t)serial << SERIAL_SHIFT | index;
    if (is_retired && rules_for(function) != RULE_KEEP) {
        if (!rests)
            ledger_take_patches(book, index, function);
        if (book->is_crowded && ledger_may_rest())
            retire_be_patient();
        retire_for_budget(function, is_parent);
        if (is_own)
            functions_record(function);
    } else if ((function->flags & (DUMP_FUNCTION_RETIRED | DUMP_FUNCTION_SKIPPED)) == DUMP_FUNCTION_RETIRED) {
        /* The pass may not have come to its pages yet. */
        for (struct span pages = resting_pages_of(function); resting_changes && pages.low < pages.high;
             pages.low += ARCH_PAGE_BYTES)
            if (!ledger_is_retired(book, ledger_index_at(ledger, module, pages.low | LEDGER_PAGE, false)))
                retire_page(module, pages.low, false);
        retire_bring_back(function);
    }
}

void ledger_expect_children(void)
{
    if (!ledger || follower.parent == identity_get() || !lock_try(&modules_lock))
        return;
    follower.parent = identity_get();
    /* Any that it has retired may still have its hooks on. */
    for (uint32_t index = 1; ledger && index < ledger_count(ledger); index++)
        follower.states[index] -= follower.states[index] & 1;
    follower.next = 1;
    lock_release(&modules_lock);
}

static bool is_same_word(const uint8_t *a, const uint8_t *b)
{
    uint64_t words[2];
    __builtin_memcpy(words, a, sizeof *words);
    __builtin_memcpy(words + 1, b, sizeof *words);
    return words[0] == words[1];
}

/* The threads are called once for a whole pass, since each then learns its routes anew. */
bool ledger_follow(uint64_t most_ticks)
{
    const struct ledger *book = ledger;
    if (!book ||
        (!follower.next && follower.generation == __atomic_load_n(&book->generation, __ATOMIC_ACQUIRE)))
        return false;
    if (!lock_try(&modules_lock))
        return true;
    book = ledger;
    if (book && !follower.next) {
        follower.generation = __atomic_load_n(&book->generation, __ATOMIC_ACQUIRE);
        follower.next = 1;
    }
    for (uint64_t end_ticks = clock_ticks() + most_ticks; book && follower.next && !modules_closing;) {
        uint32_t index = follower.next;
        if (index >= ledger_count(book)) {
            follower.next = 0;
            retire_announce();
            break;
        }
        bool is_word_same =
            index % sizeof(uint64_t) == 0 && is_same_word(follower.states + index, book->states + index);
        follower.next += is_word_same ? sizeof(uint64_t) : 1;
        if (follower.states[index] == book->states[index])
            continue;
        follow_one(book, index);
        if (clock_ticks() > end_ticks)
            break;
    }
    lock_release(&modules_lock);
    return follower.next;
}
