/* Keeps clang's hooks out of the functions that they would break:
 *  - a naked function, whose arguments the entry hook destroys;
 *  - the resolver of an ifunc, which the loader runs before the hooks can be called;
 *  - a program's own hooks, which would call themselves.
 * No option does that. So a file that may have such a function is compiled in two steps, and the requests for
 * hooks are taken out of the intermediate code between them. */
#ifndef CYGPROF_CLI_CC_SPARE_H
#define CYGPROF_CLI_CC_SPARE_H

#include "symbolizer/cli/cc_plan.h"

/* Whether the compiler is clang, and one of its sources may have such a function. */
bool cc_spare_is_needed(const cc_plan_t *plan);

/* Does the work of `command`, job by job, and returns its status. */
int cc_spare_run(char **command, GError **error);

#endif
