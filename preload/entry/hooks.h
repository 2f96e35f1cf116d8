/* The usual path of gcc's hooks after inlining. x86_64.S calls these once the registers are safe; `sp` is the
 * address of the function's return address. code/call.h declares the hooks themselves. */
#ifndef CYGPROF_ENTRY_HOOKS_H
#define CYGPROF_ENTRY_HOOKS_H

#include "preload/stack/tail_calls.h"

void hooks_frame_enter(uintptr_t *sp);
void hooks_frame_exit(const uintptr_t *sp);

/* For an exit hook that is followed by anything but a plain return. */
struct relay hooks_frame_jump(const uintptr_t *sp);

/* In place of those, for a hook that doze.h or spells.h has picked. */
void hooks_frame_doze(const uintptr_t *sp, bool is_exit);
void hooks_frame_probe(const uintptr_t *sp, bool is_exit);

#endif
