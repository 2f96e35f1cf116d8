/* CYGPROF_PATCH: times functions of modules that have no hooks, by the plans of format/plan.h. */
#ifndef CYGPROF_FEATURES_PATCHING_PATCHING_H
#define CYGPROF_FEATURES_PATCHING_PATCHING_H

#include "preload/base/sys.h"

/* The module at `address` is about to run its constructors, so no thread is in its code. In a process of one
 * thread, every other module is patched too. */
void patching_module_loaded(uintptr_t address, const char *library_path);

#endif
