/* With ccache in front, as CMake puts it, ccache takes cygprof for the compiler, and would answer from its
 * cache after the real one has changed. It does hash what the preprocessor prints, so that names the
 * compiler. */
#ifndef CYGPROF_CLI_CC_CCACHE_H
#define CYGPROF_CLI_CC_CCACHE_H

#include "symbolizer/cli/cc_plan.h"

/* Whether ccache has started this process to preprocess a file. */
bool cc_ccache_is_asking(char **command);

/* The line to add to the preprocessor's output. `plan` may be NULL. */
char *cc_ccache_line(char **command, const cc_plan_t *plan);

#endif
