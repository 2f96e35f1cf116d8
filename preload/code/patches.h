/* Switches hook calls off in the program's code, and on again. Each change is one byte, and a thread that
 * still sees the old one merely reaches a hook that ignores it. These need modules_lock. */
#ifndef CYGPROF_CODE_PATCHES_H
#define CYGPROF_CODE_PATCHES_H

#include "preload/code/functions.h"

enum patch_flag {
    PATCH_EXIT = 1,
    PATCH_FRAME = 2, /* it is one of gcc's hooks after inlining */
    PATCH_ALIAS = 4, /* the hook is told another address than the function's own */
};

/* An instruction that calls one of a function's hooks. */
struct patch {
    struct patch *older;
    uint8_t *opcode;
    struct module *module;
    uint32_t load; /* the patch goes with this load of the module */
    uint8_t flags;
    uint8_t on_opcode, off_opcode;
    uint8_t bytes;
};

enum patches_state { PATCHES_ON, PATCHES_ENTRIES_ON, PATCHES_OFF };

/* Adds the instruction that made this hook call to the function's patches, where the newest is first. Returns
 * false if there is none that can be switched. */
bool patches_find(struct function *function, const struct call *call, bool is_exit);
/* The same for the instruction at an address, which another process has found. */
bool patches_add(struct function *function, struct module *module, uintptr_t address, unsigned flags);

/* Adds all that were compiled dormant, or are in its trampolines. */
void patches_find_known(struct function *function);

/* Switches all of the function's patches. Returns false if the host has forbidden that. */
bool patches_set(struct function *function, enum patches_state state);

/* The same where the user has asked for no patching. A seccomp filter from before the start may kill for
 * writable code, so under one this writes as a debugger does. */
bool patches_set_unasked(struct function *function, enum patches_state state);

/* False once its module has been unloaded. */
static inline bool patch_is_in_place(const struct patch *patch)
{
    return patch->module->object.map && patch->module->loads == patch->load;
}

/* If the machine function at `start` begins by calling gcc's enter hook, where that returns to; else 0. It
 * needs no lock. */
uintptr_t patches_enter_site(uintptr_t start);

/* A compiler can make one hook call serve two inlined functions, which shows only when the one that is still
 * timed comes out unbalanced at `site`. Undoes the patches in that machine function, and makes no more there.
 */
void patches_distrust(uintptr_t site);

#endif
