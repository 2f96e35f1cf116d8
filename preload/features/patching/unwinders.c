#include "preload/features/patching/unwinders.h"

#include <dlfcn.h>

#include "preload/base/memory.h"
#include "preload/base/text.h"

static int find_object(void *address, struct dl_find_object *found)
{
    const struct plan *plan = plans_at((uintptr_t)address);
    if (!plan)
        return _dl_find_object(address, found);
    found->dlfo_flags = 0;
    found->dlfo_map_start = (void *)plan->span.low;
    found->dlfo_map_end = (void *)plan->span.high;
    found->dlfo_link_map = (struct link_map *)plan->map;
    found->dlfo_eh_frame =
        (void *)(plan->span.low + image_segment(plan_segments(plan), PT_GNU_EH_FRAME, NULL)->p_vaddr);
    return 0;
}

struct iteration {
    int (*visit)(struct dl_phdr_info *module, size_t bytes, void *context);
    void *context;
    struct dl_phdr_info last;
};

static int visit_module(struct dl_phdr_info *module, size_t bytes, void *context)
{
    struct iteration *iteration = context;
    iteration->last.dlpi_adds = module->dlpi_adds;
    iteration->last.dlpi_subs = module->dlpi_subs;
    return iteration->visit(module, bytes, iteration->context);
}

static int iterate(int (*visit)(struct dl_phdr_info *module, size_t bytes, void *context), void *context)
{
    struct iteration iteration = {.visit = visit, .context = context};
    int result = dl_iterate_phdr(visit_module, &iteration);
    for (const struct plan *plan = __atomic_load_n(&plans_all, __ATOMIC_ACQUIRE); plan && !result;
         plan = plan->older) {
        if (!plan->map || !plan->span.high)
            continue;
        struct dl_phdr_info *module = &iteration.last;
        module->dlpi_addr = plan->span.low;
        module->dlpi_name = "cygprof.plan";
        module->dlpi_phdr = plan_segments(plan).first;
        module->dlpi_phnum = (uint16_t)plan_segments(plan).count;
        result = visit(module, sizeof *module, context);
    }
    return result;
}

static bool bind_slot(const char *name, uintptr_t *slot, void *object)
{
    if (text_equal(name, "_dl_find_object"))
        objects_set_slot(object, slot, (uintptr_t)find_object);
    else if (text_equal(name, "dl_iterate_phdr"))
        objects_set_slot(object, slot, (uintptr_t)iterate);
    return false;
}

void unwinders_bind(const struct object *object)
{
    struct image image = image_of(object->map->l_addr, object->map->l_ld);
    image_each_slot(&image, bind_slot, (void *)object);
}

/* gdb's interface for generated code. */
struct debugged_code {
    struct debugged_code *next, *previous;
    uintptr_t file;
    uint64_t bytes;
};

enum { DEBUGGER_REGISTERS = 1 };

/* A program may have these two as well. Their version, in link/versions.map, keeps it from binding to them.
 */
EXPORTED struct {
    uint32_t version, action;
    struct debugged_code *latest, *first;
} debugger_list = {.version = 1};

EXPORTED void debugger_stop(void);
__attribute__((noinline)) void debugger_stop(void)
{
    IN_ORDER();
}

__asm__(".symver debugger_list, __jit_debug_descriptor@CYGPROF_GDB, remove\n"
        ".symver debugger_stop, __jit_debug_register_code@CYGPROF_GDB, remove");

void unwinders_tell_debugger(const struct plan *plan)
{
    /* gdb takes sections at their addresses in memory, and would find them outside the segment. */
    Elf64_Ehdr *elf = (Elf64_Ehdr *)plan->span.low;
    elf->e_phnum = 0;
    Elf64_Shdr *sections = (Elf64_Shdr *)(plan->span.low + elf->e_shoff);
    for (unsigned i = 0; i < elf->e_shnum; i++)
        sections[i].sh_addr += sections[i].sh_flags & SHF_ALLOC ? plan->span.low : 0;
    for (uint32_t i = 1; i < plan_header(plan)->symbols.count; i++)
        PLAN_LIST(plan, Elf64_Sym, symbols)[i].st_value += plan->span.low;
    struct debugged_code *code = debugger_list.first;
    while (code && code->file != plan->span.low)
        code = code->next;
    if (code || !(code = memory_get(sizeof *code)))
        return;
    *code = (struct debugged_code){debugger_list.first, NULL, plan->span.low, plan_header(plan)->bytes};
    if (code->next)
        code->next->previous = code;
    debugger_list.first = debugger_list.latest = code;
    debugger_list.action = DEBUGGER_REGISTERS;
    debugger_stop();
}
