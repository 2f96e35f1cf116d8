/* Finds functions by name among the loaded modules, as the loader would. Each returns 0 if there is none. */
#ifndef CYGPROF_CODE_LINKAGE_H
#define CYGPROF_CODE_LINKAGE_H

#include "preload/code/image.h"

uintptr_t linkage_find_in_vdso(const char *name);

/* The first module after this library that defines `name`. It takes no lock, so it is for the start of the
 * process, or for a name that a module loaded at the start is known to define. */
const struct link_map *linkage_next_provider(const char *name);
/* What that module has under `name`. */
uintptr_t linkage_find_next(const char *name);

/* What the first module that defines `name` has under it, this library included. It takes no lock either, so
 * it looks no further than libc, before which nothing is ever unloaded. */
uintptr_t linkage_find_at_start(const char *name);

/* The module that would give `name` to the code at `caller`, when none that was loaded at the start has it:
 * one that the caller's module needs, else any. Takes the loader's lock. */
const struct link_map *linkage_provider_for(uintptr_t caller, const char *name);
uintptr_t linkage_find(const struct link_map *module, const char *name);

#endif
