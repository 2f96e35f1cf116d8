/* The functions that instrumented code calls. */
#ifndef CYGPROF_HOOKS_H
#define CYGPROF_HOOKS_H

#include "preload/base/sys.h"

#define HOOK_ENTER_NAME "__cyg_profile_func_enter"
#define HOOK_EXIT_NAME "__cyg_profile_func_exit"

EXPORTED void __cyg_profile_func_enter(void *function, void *call_site);
EXPORTED void __cyg_profile_func_exit(void *function, void *call_site);

/* What the process's global scope has under this name, if it is a hook's; else 0. */
uintptr_t hooks_address(const char *name);

#endif
