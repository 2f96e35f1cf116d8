/* Says why a program left no dump, from what its file shows. */
#ifndef CYGPROF_CLI_DIAGNOSE_H
#define CYGPROF_CLI_DIAGNOSE_H

#include <stdbool.h>

/* Whether the file is a program that the loader takes no part in. A shared library is not. */
bool diagnose_is_static(const char *path);

/* `program` is as typed, and `folder` is where the dump should be. The result is the caller's. */
char *diagnose_no_dump(const char *program, const char *folder, const char *patched);

#endif
