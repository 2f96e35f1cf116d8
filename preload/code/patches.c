#include "preload/code/patches.h"

#include <linux/futex.h>
#include <sys/prctl.h>

#include "preload/arch/x86_64_code.h"
#include "preload/base/complain.h"
#include "preload/base/files.h"
#include "preload/base/memory.h"
#include "preload/code/unwind.h"
#include "preload/store/store.h"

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

/* The page that is being written to. A function's patches are mostly on one. This stays on the writer's
 * stack: a child that another thread forks meanwhile must not take the page for open. */
struct page {
    uintptr_t start;
    bool was_writable;
};

static void close_page(struct page *page)
{
    if (page->start && !page->was_writable)
        SYS(mprotect, page->start, ARCH_PAGE_BYTES, PROT_READ | PROT_EXEC);
    page->start = 0;
}

/* The page stays executable throughout, for the threads that are running it. */
static bool open_page(struct page *page, uintptr_t start)
{
    if (page->start == start)
        return true;
    close_page(page);
    page->was_writable = is_writable(start);
    long result =
        page->was_writable ? 0 : SYS(mprotect, start, ARCH_PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC);
    if (result && !refusal)
        COMPLAIN("cannot patch the program's code: ", complain_cause((int)-result),
                 ". The hooks of retired functions return early instead, which saves less.");
    if (result)
        store_header.patch_errno = refusal = (int)-result;
    page->start = result ? 0 : start;
    return !result;
}

struct kernel_write {
    uint8_t *address;
    uint8_t value;
};

static void write_through_kernel(void *context)
{
    const struct kernel_write *write = context;
    long fd = SYS(openat, AT_FDCWD, "/proc/thread-self/mem", O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    SYS(pwrite64, fd, &write->value, 1, write->address);
    SYS(close, fd);
}

/* A debugger's breakpoint is left where it is. */
static bool set(struct page *page, const struct patch *patch, bool is_on, bool avoids_writable)
{
    ASSERT(lock_is_held(&modules_lock));
    if (*patch->opcode != (is_on ? patch->off_opcode : patch->on_opcode))
        return true;
    if (avoids_writable) {
        struct kernel_write write = {patch->opcode, is_on ? patch->on_opcode : patch->off_opcode};
        files_do(write_through_kernel, &write);
        return *patch->opcode == write.value;
    }
    if ((refusal && !is_on) || !open_page(page, (uintptr_t)patch->opcode & ~(uintptr_t)(ARCH_PAGE_BYTES - 1)))
        return false;
    pause_has_faults = true;
    __atomic_store_n(patch->opcode, is_on ? patch->on_opcode : patch->off_opcode, __ATOMIC_RELEASE);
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
    const struct plan_function *patched = object.plan ? plan_function_at(object.plan, start) : NULL;
    if (patched && plan_has_patched(object.plan, patched))
        return plan_hook(object.plan, patched->first_hook) + PLAN_HOOK_BYTES;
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

static bool set_all(struct function *function, enum patches_state state, bool avoids_writable)
{
    bool is_done = true;
    struct page page = {0};
    for (struct patch **link = &function->patches; *link;) {
        struct patch *patch = *link;
        if (!patch_is_in_place(patch)) {
            *link = patch->older;
            memory_put(patch, sizeof *patch);
            continue;
        }
        bool is_on = state == PATCHES_ON || (state == PATCHES_ENTRIES_ON && !(patch->flags & PATCH_EXIT));
        is_done &= set(&page, patch, is_on || is_distrusted((uintptr_t)patch->opcode), avoids_writable);
        link = &patch->older;
    }
    close_page(&page);
    return is_done;
}

bool patches_set(struct function *function, enum patches_state state)
{
    return set_all(function, state, false);
}

bool patches_set_unasked(struct function *function, enum patches_state state)
{
    return set_all(function, state, SYS(prctl, PR_GET_SECCOMP) != 0);
}

/* By the file, since in memory it may be on or off. */
static bool is_dormant_hook(const struct module *module, uintptr_t address)
{
    uint64_t at = address - module->image.bias;
    if (!module->file_code || !span_has(module->code, at - 1) ||
        !span_has(module->code, at + sizeof(int32_t)))
        return false;
    const uint8_t *opcode = module->file_code + at - module->code.low;
    uintptr_t target = arch_relative((const uint8_t *)address + 1);
    return arch_find_dormant(opcode, opcode + ARCH_SHORT_BRANCH_BYTES) == opcode &&
           objects_has_code(&module->object, target, ARCH_STUB_BYTES) &&
           arch_is_hook_stub((const uint8_t *)target);
}

static bool is_known(const struct function *function, uintptr_t address)
{
    for (const struct patch *patch = function->patches; patch; patch = patch->older)
        if ((uintptr_t)patch->opcode == address && patch_is_in_place(patch))
            return true;
    return false;
}

static bool add(struct function *function, struct module *module, uintptr_t address, unsigned flags,
                struct arch_branch branch, uint8_t on_opcode)
{
    ASSERT(lock_is_held(&modules_lock));
    struct patch *patch = memory_get(sizeof *patch);
    if (!patch)
        return false;
    *patch = (struct patch){.older = function->patches,
                            .opcode = (uint8_t *)address,
                            .module = module,
                            .load = module->loads,
                            .flags = (uint8_t)flags,
                            .on_opcode = on_opcode,
                            .off_opcode = branch.off_opcode,
                            .bytes = (uint8_t)arch_branch_bytes(branch)};
    IN_ORDER();
    function->patches = patch;
    return true;
}

static void find_planned(struct function *function, const struct plan *plan)
{
    const struct plan_function *patched = plan_function_at(plan, functions_start(function));
    if (!patched || is_known(function, plan_hook(plan, patched->first_hook)))
        return;
    for (uint32_t i = patched->first_hook; i < patched[1].first_hook; i++)
        add(function, function->module, plan_hook(plan, i),
            PATCH_FRAME | (i == patched->first_hook ? 0 : PATCH_EXIT),
            (struct arch_branch){.is_indirect = true, .off_opcode = ARCH_INDIRECT_TEST_OPCODE},
            ARCH_INDIRECT_OPCODE);
}

void patches_find_known(struct function *function)
{
    struct module *module = function->module;
    if (module && module->object.map && module->object.plan && !function->kind)
        find_planned(function, module->object.plan);
    struct span code =
        module && module->file_code ? unwind_function_at(functions_start(function)) : (struct span){0};
    if (!code.high || !span_has(module->code, function->address))
        return;
    const uint8_t *start = module->file_code + function->address - module->code.low;
    const uint8_t *entry = arch_entry_call(start);
    for (const uint8_t *at = start; (at = arch_find_dormant(at + 1, start + (code.high - code.low)));)
        patches_add(function, module, code.low + (uintptr_t)(at - start),
                    PATCH_FRAME | (at == entry ? 0 : PATCH_EXIT));
}

bool patches_add(struct function *function, struct module *module, uintptr_t address, unsigned flags)
{
    if (is_known(function, address))
        return true;
    /* In another process, a plan may lie elsewhere. */
    if (!module || !objects_segment_at(&module->object, address, PF_R | PF_X, PF_W).high || plans_at(address))
        return false;
    if (is_dormant_hook(module, address))
        return add(function, module, address, flags, (struct arch_branch){.off_opcode = ARCH_TEST_OPCODE},
                   ARCH_CALL_OPCODE);
    return leads_to_hook(&module->object, address) &&
           add(function, module, address, flags, arch_branch_at((const uint8_t *)address),
               *(const uint8_t *)address);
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
static bool find_jumps(struct function *function, uintptr_t start, unsigned flags)
{
    struct module *module = modules_find(start);
    struct span code = unwind_function_at(start);
    bool found = false;
    for (uintptr_t at = code.low; code.low == start && at + ARCH_SHORT_BRANCH_BYTES <= code.high; at++)
        found |= arch_branch_at((const uint8_t *)at).is_jump && patches_add(function, module, at, flags);
    return found;
}

bool patches_find(struct function *function, const struct call *call, bool is_exit)
{
    unsigned flags = (is_exit ? PATCH_EXIT : 0) | (call_is_whole_frame(call)                     ? PATCH_FRAME
                                                   : call->function != functions_start(function) ? PATCH_ALIAS
                                                                                                 : 0);
    for (const struct patch *patch = function->patches; patch; patch = patch->older)
        if ((uintptr_t)patch->opcode + patch->bytes == call->site && patch_is_in_place(patch))
            return true;
    if (plans_at(call->site)) {
        patches_find_known(function);
        return function->patches;
    }
    uintptr_t address = 0;
    struct module *module = modules_find(call->site);
    struct arch_branch branch = call_before(module, call->site, &address);
    if (call->site != call->call_site)
        return branch.target && patches_add(function, module, address, flags);
    /* The branch is then the call of the function, or of a clone that gcc made of it. */
    return find_jumps(function, call->function, flags) ||
           (branch.target && !branch.is_indirect && find_jumps(function, branch.target, flags));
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
    struct page page = {0};
    for (struct function *function = functions_all; function; function = function->older)
        for (const struct patch *patch = function->patches; patch; patch = patch->older)
            if (span_has(code, (uintptr_t)patch->opcode) && patch_is_in_place(patch))
                set(&page, patch, true, false);
    close_page(&page);
}
