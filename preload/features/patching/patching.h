/* CYGPROF_PATCH: times functions of modules that have no hooks, by the plans of format/plan.h.
 *
 * As a module is loaded, fetch.c finds its plan. patching.c maps that within 2 GB of the module, checks the
 * bytes, and writes the jumps, while no thread is in that code yet.
 *
 * The trampolines call the hooks that `cygprof cc gcc` uses. code/objects.c and code/unwind.c count a
 * trampoline as part of its function, so the rest of the library knows no difference. Retiring switches the
 * hook calls in the trampolines off, and leaves the jumps: a thread may be within the bytes that those
 * replaced, so they could never be written again. */
#ifndef CYGPROF_FEATURES_PATCHING_PATCHING_H
#define CYGPROF_FEATURES_PATCHING_PATCHING_H

#include "preload/base/sys.h"

/* The module at `address` is about to run its constructors, so no thread is in its code. In a process of one
 * thread, every other module is patched too. */
void patching_module_loaded(uintptr_t address, const char *library_path);

#endif
