#include "preload/features/budget/crowd.h"

#include "preload/arch/x86_64_code.h"
#include "preload/code/resting.h"
#include "preload/code/rules.h"
#include "preload/code/unwind.h"
#include "preload/config/settings.h"
#include "preload/features/budget/judge.h"
#include "preload/store/store.h"

enum {
    /* Each process has its own copy of a patched page. From this many on, the copies crowd each other out of
       the CPU's caches. A process that was killed still counts, as it could not take itself off. */
    LEAST_PROCESSES = 8,
    /* A function whose calls are long keeps its page awake for so many windows after the last. */
    RECENT_WINDOWS = 2,

};

void crowd_count(struct ledger *book, int change)
{
    if (__atomic_add_fetch(&book->processes, change, __ATOMIC_RELAXED) < LEAST_PROCESSES || book->is_crowded)
        return;
    book->is_crowded = true;
    book->wants_sweep = true;
}

static bool begins_with_hook(const struct module *module, uint64_t address)
{
    if (!span_has(module->code, address) || !span_has(module->code, address + ARCH_STUB_BYTES))
        return false;
    const uint8_t *start = module->file_code + address - module->code.low, *call = arch_entry_call(start);
    return call > start && arch_find_dormant(call, call + ARCH_SHORT_BRANCH_BYTES);
}

/* Any bytes that look like a call of a function with hooks are taken for one. */
void crowd_note_loop(struct ledger *book, struct function *function, uint32_t index)
{
    struct module *module = function->module;
    if (book->entries[index].is_loop || function->kind || !module || !module->file_code ||
        !lock_try(&modules_lock))
        return;
    book->entries[index].is_loop = module->file_code && !modules_closing;
    struct span code =
        book->entries[index].is_loop ? unwind_function_at(functions_start(function)) : (struct span){0};
    for (uintptr_t at = code.low; at + ARCH_SHORT_BRANCH_BYTES <= code.high; at++) {
        uint64_t address = *(const uint8_t *)at == ARCH_CALL_OPCODE
                               ? arch_relative((const uint8_t *)at + 1) - module->image.bias
                               : 0;
        if (begins_with_hook(module, address))
            judge_note_handler(book, ledger_index_at(book, module, address, true), index);
    }
    lock_release(&modules_lock);
}

/* Such as the cold part of a function, which has only exit hooks, and does not say whose they are. */
static bool is_fragment(const struct module *module, uint64_t address)
{
    if (!span_has(module->code, address) || begins_with_hook(module, address))
        return false;
    struct span code = unwind_function_at(module->image.bias + address);
    const uint8_t *start = module->file_code + address - module->code.low;
    return arch_find_dormant(start + 1, start + (code.high - code.low));
}

static bool must_stay(struct ledger *book, struct module *module, uint64_t address)
{
    if (is_fragment(module, address))
        return true;
    struct function *function =
        *settings.keep || *settings.slower_than ? functions_at(module, address) : NULL;
    if (function && rules_for(function) == RULE_KEEP)
        return true;
    uint32_t index = ledger_index_at(book, module, address, false);
    const struct ledger_entry *entry = &book->entries[index];
    if (!index || ledger_is_retired(book, index))
        return false;
    bool is_recent = entry->window && book->window + 1 - entry->window <= RECENT_WINDOWS;
    return entry->is_handler || (entry->is_loop && judge_is_loop(book, index)) ||
           (is_recent && entry->mean_ticks >= clock_ticks_in(JUDGE_LONG_NS) / 4) ||
           (judge_is_loop(book, entry->loop) &&
            (!entry->mean_ticks || entry->mean_ticks >= clock_ticks_in(JUDGE_HANDLER_NS)));
}

/* Moves `*at` past the next function that has code before `end`, and returns where that starts; or 0.
 * Addresses are as in the file. */
static uint64_t next_function(const struct module *module, uint64_t *at, uint64_t end)
{
    struct span code = *at < end ? unwind_function_from(module->image.bias + *at) : (struct span){0};
    if (!code.high || code.low - module->image.bias >= end)
        return 0;
    *at = code.high - module->image.bias;
    return code.low - module->image.bias;
}

/* Functions that have been timed are retired in the ledger too, so that the dumps say so. */
static bool try_page(struct ledger *book, struct module *module, uint64_t page)
{
    uint32_t index = ledger_index_at(book, module, page | LEDGER_PAGE, true);
    struct ledger_entry *entry = &book->entries[index];
    if (!index || ledger_is_retired(book, index) || entry->stays_awake || entry->sweep == book->sweeps)
        return ledger_is_retired(book, index);
    entry->sweep = book->sweeps;
    if (entry->keeper && must_stay(book, module, entry->keeper))
        return false;
    for (uint64_t at = page; (entry->keeper = next_function(module, &at, page + ARCH_PAGE_BYTES));)
        if (must_stay(book, module, entry->keeper))
            return false;
    for (uint64_t at = page, start; (start = next_function(module, &at, page + ARCH_PAGE_BYTES));) {
        uint32_t function = ledger_index_at(book, module, start, false);
        if (function && book->entries[function].window)
            judge_retire(book, function);
    }
    entry->covered_ns = book->clock_ns;
    ledger_set_retired(book, index, true);
    return true;
}

static void try_function(struct ledger *book, uint32_t index)
{
    struct ledger_entry *entry = &book->entries[index];
    struct module *module = ledger_module(book, index);
    if (!module || !module->file_code)
        return;
    if (!entry->pages) {
        struct span code = unwind_function_at(module->image.bias + entry->address);
        entry->pages = (uint16_t)least(
            round_up(excess(code.high, code.low & -(uint64_t)ARCH_PAGE_BYTES), ARCH_PAGE_BYTES) /
                ARCH_PAGE_BYTES,
            UINT16_MAX);
    }
    bool rests = entry->pages;
    for (uint64_t page = 0; page < entry->pages; page++)
        rests &= try_page(book, module, (entry->address / ARCH_PAGE_BYTES + page) * ARCH_PAGE_BYTES);
    entry->rests = rests;
}

/* The processes share the work. */
bool crowd_sweep(struct ledger *book, uint64_t most_ticks)
{
    if (!book->is_crowded || (!book->wants_sweep && book->swept >= ledger_count(book)) ||
        !ledger_may_rest() || store_header.patch_errno || !lock_try(&modules_lock))
        return false;
    if (book->swept >= ledger_count(book) &&
        __atomic_exchange_n(&book->wants_sweep, false, __ATOMIC_RELAXED)) {
        book->sweeps++;
        book->swept = 0;
    }
    for (uint64_t end_ticks = clock_ticks() + most_ticks;
         book->swept < ledger_count(book) && !modules_closing;) {
        uint32_t index = __atomic_fetch_add(&book->swept, 1, __ATOMIC_RELAXED);
        if (index >= ledger_count(book) || !ledger_has_retired_function(book, index) ||
            book->entries[index].rests)
            continue;
        try_function(book, index);
        if (clock_ticks() > end_ticks)
            break;
    }
    lock_release(&modules_lock);
    return book->swept < ledger_count(book);
}

void crowd_adopt(struct ledger *book, struct function *function)
{
    uint32_t index = ledger_index(book, function);
    if (!index || ledger_is_retired(book, index))
        return;
    judge_retire(book, index);
    uint32_t page =
        ledger_index_at(book, function->module, resting_pages_of(function).low | LEDGER_PAGE, false);
    if (ledger_is_retired(book, page))
        book->entries[index].covered_ns = book->entries[page].covered_ns;
}

void crowd_wake(struct ledger *book, struct function *function)
{
    for (struct span pages = resting_pages_of(function); pages.low < pages.high;
         pages.low += ARCH_PAGE_BYTES) {
        uint32_t index = ledger_index_at(book, function->module, pages.low | LEDGER_PAGE, true);
        book->entries[index].stays_awake = true;
        ledger_set_retired(book, index, false);
    }
}
