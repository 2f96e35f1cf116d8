/* Chooses the hooks for a command line, and the flags that give them. */
#ifndef CYGPROF_CLI_CC_FLAGS_H
#define CYGPROF_CLI_CC_FLAGS_H

#include "symbolizer/cli/cc_plan.h"

/* gcc's stubs as assembly, among the files that are installed with this program. */
#define CC_STUBS_SOURCE "cygprof-cc/cygprof-hooks.s"

enum cc_hooks {
    CC_HOOKS_NONE,
    CC_HOOKS_PLAIN, /* -finstrument-functions, before inlining */
    CC_HOOKS_GCC,
    CC_HOOKS_CLANG,
};

/* `plan` may be NULL. */
enum cc_hooks cc_flags_choose(const cc_plan_t *plan);

/* Whether the command compiles C or C++ into code that can never be in a process with the library. */
bool cc_flags_is_foreign(const cc_plan_t *plan);

/* The command with the flags added. None of its own words is changed or dropped. */
GStrv cc_flags_add(char **command, const cc_plan_t *plan, enum cc_hooks hooks, GError **error);

#endif
