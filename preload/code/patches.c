#include "preload/code/patches.h"

#include <linux/futex.h>

#include "preload/arch/x86_64_code.h"
#include "preload/base/complain.h"
#include "preload/base/memory.h"
#include "preload/code/unwind.h"
#include "preload/store/store.h"

struct patch {
    struct patch *older;
    uint8_t *opcode;
    struct module *module;
    uint32_t load; /* the patch goes with this load of the module */
    uint8_t original;
};

struct distrusted {
    struct distrusted *older;
    struct span code;
};

static struct distrusted *distrusted;
static int refusal;

/* The program may have made its own code writable, and must find it so afterwards. Adding 0 changes nothing.
 */
static bool is_writable(uintptr_t page)
{
    return SYS(futex, page, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
               FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

/* The page stays executable throughout, for the threads that are running it. */
static bool write_code(uint8_t *opcode, uint8_t value)
{
    ASSERT(lock_is_held(&modules_lock));
    uintptr_t page = (uintptr_t)opcode & ~(uintptr_t)(ARCH_PAGE_BYTES - 1);
    bool was_writable = is_writable(page);
    long result = was_writable ? 0 : SYS(mprotect, page, ARCH_PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC);
    if (result) {
        if (!refusal)
            COMPLAIN("cannot patch the program's code: ", complain_cause((int)-result),
                     ". The hooks of retired functions return early instead, which saves less.");
        refusal = (int)-result;
        return false;
    }
    __atomic_store_n(opcode, value, __ATOMIC_RELEASE);
    if (!was_writable)
        SYS(mprotect, page, ARCH_PAGE_BYTES, PROT_READ | PROT_EXEC);
    return true;
}

static bool leads_to_hook(const struct object *object, uintptr_t address)
{
    const uintptr_t *slot = objects_slot_behind(object, address);
    const uintptr_t hooks[] = {(uintptr_t)hooks_enter,
                               (uintptr_t)hooks_exit,
                               (uintptr_t)__cyg_profile_func_enter,
                               (uintptr_t)__cyg_profile_func_exit,
                               (uintptr_t)__cygprof_frame_enter,
                               (uintptr_t)__cygprof_frame_leave};
    for (size_t i = 0; slot && i < sizeof hooks / sizeof *hooks; i++)
        if (*slot == hooks[i])
            return true;
    return false;
}

uintptr_t patches_enter_site(uintptr_t start)
{
    struct object object = objects_find(start);
    if (!start || !objects_has_code(&object, start, ARCH_STUB_BYTES))
        return 0;
    const uint8_t *code = arch_entry_call((const uint8_t *)start);
    const uintptr_t *slot = objects_slot_behind(&object, (uintptr_t)code);
    struct arch_branch call = slot ? arch_branch_at(code) : (struct arch_branch){0};
    return slot && !call.is_jump && *slot == (uintptr_t)__cygprof_frame_enter
               ? (uintptr_t)code + arch_branch_bytes(call)
               : 0;
}

static bool is_distrusted(uintptr_t address)
{
    for (const struct distrusted *entry = distrusted; entry; entry = entry->older)
        if (span_has(entry->code, address))
            return true;
    return false;
}

static bool is_in_place(const struct patch *patch)
{
    return patch->module->object.map && patch->module->loads == patch->load;
}

/* Undoes the function's patches within `code`, and forgets those of unloaded modules. */
static void undo_within(struct function *function, struct span code)
{
    for (struct patch **link = &function->patches; *link;) {
        struct patch *patch = *link;
        if (!is_in_place(patch) ||
            (span_has(code, (uintptr_t)patch->opcode) && write_code(patch->opcode, patch->original))) {
            *link = patch->older;
            memory_put(patch, sizeof *patch);
        } else {
            link = &patch->older;
        }
    }
}

static bool switch_off(struct function *function, struct module *module, uintptr_t address,
                       struct arch_branch branch)
{
    if (!branch.target || !objects_segment_at(&module->object, address, PF_R | PF_X, PF_W).high ||
        !leads_to_hook(&module->object, address) || is_distrusted(address))
        return false;
    if (function->patches && !is_in_place(function->patches))
        undo_within(function, (struct span){0});
    struct patch *patch = memory_get(sizeof *patch);
    if (!patch)
        return false;
    /* Listed first, so that a child forked meanwhile can undo it. */
    *patch =
        (struct patch){function->patches, (uint8_t *)address, module, module->loads, *(uint8_t *)address};
    IN_ORDER();
    function->patches = patch;
    return write_code(patch->opcode, branch.off_opcode);
}

/* The call that returns to `site`. Sets `*address` to where it starts. */
static struct arch_branch call_before(const struct module *module, uintptr_t site, uintptr_t *address)
{
    for (unsigned bytes = ARCH_SHORT_BRANCH_BYTES; module && bytes <= ARCH_LONG_BRANCH_BYTES; bytes++) {
        *address = site - bytes;
        if (!objects_has_code(&module->object, *address, ARCH_LONG_BRANCH_BYTES))
            break;
        struct arch_branch call = arch_branch_at((const uint8_t *)*address);
        if (call.target && !call.is_jump && arch_branch_bytes(call) == bytes)
            return call;
    }
    return (struct arch_branch){0};
}

/* A jump leaves no return address to find it by, so all of the machine function at `start` is searched. Only
 * its own exit can be its last act. */
static bool switch_off_jumps(struct function *function, uintptr_t start)
{
    struct module *module = modules_find(start);
    struct span code = unwind_function_at(start);
    bool found = false;
    for (uintptr_t at = code.low; code.low == start && at + ARCH_SHORT_BRANCH_BYTES <= code.high; at++) {
        struct arch_branch branch = arch_branch_at((const uint8_t *)at);
        found |= branch.is_jump && switch_off(function, module, at, branch);
    }
    return found;
}

bool patches_switch_off(struct function *function, const struct call *call)
{
    bool is_done = false;
    if (!refusal) {
        uintptr_t address = 0;
        struct module *module = modules_find(call->site);
        struct arch_branch branch = call_before(module, call->site, &address);
        if (call->site != call->call_site)
            is_done = switch_off(function, module, address, branch);
        else /* The branch is then the call of the function, or of a clone that gcc made of it. */
            is_done = switch_off_jumps(function, call->function) ||
                      (branch.target && !branch.is_indirect && switch_off_jumps(function, branch.target));
    }
    store_header.patch_errno = refusal;
    return is_done;
}

void patches_undo(struct function *function)
{
    undo_within(function, (struct span){0, UINTPTR_MAX});
}

void patches_distrust(uintptr_t site)
{
    struct span code = is_distrusted(site) ? (struct span){0} : unwind_function_at(site);
    struct distrusted *entry = code.high ? memory_get(sizeof *entry) : NULL;
    if (!entry)
        return;
    *entry = (struct distrusted){distrusted, code};
    IN_ORDER();
    distrusted = entry;
    for (struct function *function = functions_all; function; function = function->older)
        undo_within(function, code);
}
