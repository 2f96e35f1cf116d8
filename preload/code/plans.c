#include "preload/code/plans.h"

#include "preload/arch/x86_64_code.h"

struct plan *plans_all;

const struct plan *plans_at(uintptr_t address)
{
    const struct plan *plan = __atomic_load_n(&plans_all, __ATOMIC_ACQUIRE);
    while (plan && !(plan->map && span_has(plan->span, address)))
        plan = plan->older;
    return plan;
}

const struct plan *plans_of(const struct link_map *map)
{
    const struct plan *plan = __atomic_load_n(&plans_all, __ATOMIC_ACQUIRE);
    while (plan && !(plan->map == map && plan->bias == map->l_addr && plan->span.high))
        plan = plan->older;
    return plan;
}

const struct plan_function *plan_function_at(const struct plan *plan, uintptr_t address)
{
    const struct plan_function *functions = PLAN_LIST(plan, const struct plan_function, functions);
    bool is_trampoline = span_has(plan->span, address);
    uint64_t key = address - (is_trampoline ? plan->span.low : plan->bias);
    uint32_t low = 0;
    for (uint32_t high = plan_header(plan)->functions.count; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;
        *((is_trampoline ? functions[middle].code : functions[middle].address) <= key ? &low : &high) =
            middle;
    }
    const struct plan_function *found = &functions[low];
    return (is_trampoline ? key >= found->code && key < found[1].code : key == found->address) ? found : NULL;
}

/* By its distance alone, as a debugger may have a breakpoint on the opcode. */
bool plan_has_patched(const struct plan *plan, const struct plan_function *function)
{
    const struct plan_site *entry = PLAN_LIST(plan, const struct plan_site, sites) + function->first_site;
    return arch_relative((const uint8_t *)plan->bias + entry->address + 1) ==
           plan->span.low + entry->trampoline;
}

bool plan_is_sensitive(const struct plan *plan, uintptr_t address)
{
    for (uint32_t i = 0; i < plan_header(plan)->sensitive.count; i++)
        if (PLAN_LIST(plan, const uint32_t, sensitive)[i] == address - plan->bias)
            return true;
    return false;
}
