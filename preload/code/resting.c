#include "preload/code/resting.h"

#include "preload/arch/x86_64_code.h"
#include "preload/base/memory.h"
#include "preload/code/dormant.h"
#include "preload/code/unwind.h"

enum page_state { AWAKE, TO_DROP, DROPPED };
enum { MOST_DROPPED_AT_ONCE = 8 };

uint32_t resting_changes;
static bool has_pages_to_drop;

static uint8_t *state_of(const struct module *module, uint64_t address)
{
    return module && module->pages && span_has(module->code, address)
               ? &module->pages[(address - module->code.low) / ARCH_PAGE_BYTES]
               : NULL;
}

bool resting_has_page(const struct module *module, uint64_t address)
{
    return state_of(module, address) && *state_of(module, address) != AWAKE;
}

struct span resting_pages_of(struct function *function)
{
    if (!function->code_bytes) {
        struct span code = unwind_function_at(functions_start(function));
        function->code_bytes = (uint32_t)greatest(excess(code.high, functions_start(function)), 1);
    }
    return (struct span){function->address & -(uint64_t)ARCH_PAGE_BYTES,
                         round_up(function->address + function->code_bytes, ARCH_PAGE_BYTES)};
}

bool resting_covers(struct function *function)
{
    if (!resting_changes || function->kind || !state_of(function->module, function->address))
        return false;
    struct span pages = resting_pages_of(function);
    while (pages.low < pages.high && !resting_has_page(function->module, pages.low))
        pages.low += ARCH_PAGE_BYTES;
    return pages.low < pages.high;
}

bool resting_set(struct module *module, uint64_t page, bool rests)
{
    ASSERT(lock_is_held(&modules_lock));
    if (!module->file_code || resting_has_page(module, page) == rests)
        return false;
    if (!module->pages)
        module->pages = memory_get((module->code.high - module->code.low) / ARCH_PAGE_BYTES);
    uint8_t *state = state_of(module, page);
    uintptr_t start = module->image.bias + page;
    if (!state || (!rests && !dormant_wake_page(&module->object, start)))
        return false;
    *state = rests ? TO_DROP : AWAKE;
    resting_changes++;
    has_pages_to_drop = true;
    return true;
}

void resting_wake_all(void)
{
    for (struct module *module = modules_all; module && resting_changes; module = module->older)
        for (uint64_t page = module->code.low; module->pages && page < module->code.high;
             page += ARCH_PAGE_BYTES)
            resting_set(module, page, false);
}

void resting_renew(struct function *function)
{
    if (!resting_covers(function))
        return;
    for (struct span pages = resting_pages_of(function); pages.low < pages.high; pages.low += ARCH_PAGE_BYTES)
        if (resting_has_page(function->module, pages.low))
            *state_of(function->module, pages.low) = TO_DROP;
    has_pages_to_drop = true;
}

bool resting_has_pages_to_drop(void)
{
    return has_pages_to_drop;
}

/* A debugger, the loader or the program may have written to it too. */
static bool differs_only_in_hooks(const uint64_t *page, const uint64_t *original)
{
    for (size_t at = 0; at < ARCH_PAGE_BYTES / sizeof *page; at++) {
        for (uint64_t changed = page[at] ^ original[at]; changed;) {
            int shift = __builtin_ctzll(changed) & -8;
            if ((uint8_t)(page[at] >> shift) != ARCH_CALL_OPCODE ||
                (uint8_t)(original[at] >> shift) != ARCH_TEST_OPCODE)
                return false;
            changed &= ~(UINT64_C(0xff) << shift);
        }
    }
    return true;
}

/* Some programs move their code to huge pages, which have no file behind them, and would come back as zeros.
 * Only for such memory does the kernel take the first advice. */
static void drop(uintptr_t page)
{
    long result = SYS(madvise, page, ARCH_PAGE_BYTES, MADV_WIPEONFORK);
    if (result == -EINVAL)
        SYS(madvise, page, ARCH_PAGE_BYTES, MADV_DONTNEED);
    else if (!result)
        SYS(madvise, page, ARCH_PAGE_BYTES, MADV_KEEPONFORK);
}

void resting_drop(void)
{
    ASSERT(lock_is_held(&modules_lock));
    pause_has_faults = true;
    unsigned left = MOST_DROPPED_AT_ONCE;
    for (struct module *module = modules_all; module && left; module = module->older) {
        for (uint64_t page = module->code.low; module->pages && page < module->code.high && left;
             page += ARCH_PAGE_BYTES) {
            if (*state_of(module, page) != TO_DROP)
                continue;
            *state_of(module, page) = DROPPED;
            left--;
            if (differs_only_in_hooks((const uint64_t *)(module->image.bias + page),
                                      (const uint64_t *)(module->file_code + page - module->code.low)))
                drop(module->image.bias + page);
        }
    }
    has_pages_to_drop = !left;
}
