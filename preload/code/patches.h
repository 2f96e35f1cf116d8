/* Switches hook calls off in the program's code, and on again. Each change is one byte, and a thread that
 * still sees the old one merely reaches a hook that ignores it. These need modules_lock. */
#ifndef CYGPROF_CODE_PATCHES_H
#define CYGPROF_CODE_PATCHES_H

#include "preload/code/functions.h"

/* Switches off the instruction that made this hook call. Returns false if it cannot. */
bool patches_switch_off(struct function *function, const struct call *call);
/* If the machine function at `start` begins by calling gcc's enter hook, where that returns to; else 0. It
 * needs no lock. */
uintptr_t patches_enter_site(uintptr_t start);

void patches_undo(struct function *function);
/* A compiler can make one hook call serve two inlined functions, which shows only when the one that is still
 * timed comes out unbalanced at `site`. Undoes the patches in that machine function, and makes no more there.
 */
void patches_distrust(uintptr_t site);

#endif
