/* Tells unwinders and gdb of the trampolines, which the loader does not know. An exception never passes
 * through one, but a signal or a debugger may find a thread there. */
#ifndef CYGPROF_FEATURES_PATCHING_UNWINDERS_H
#define CYGPROF_FEATURES_PATCHING_UNWINDERS_H

#include "preload/code/objects.h"

/* Has the module ask the library where it would ask the loader for unwind tables. */
void unwinders_bind(const struct object *object);

/* The plan has just been mapped, and is still writable. */
void unwinders_tell_debugger(const struct plan *plan);

#endif
