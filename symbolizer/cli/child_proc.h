/* What /proc says of other processes. */
#ifndef CYGPROF_CLI_CHILD_PROC_H
#define CYGPROF_CLI_CHILD_PROC_H

#include <stdbool.h>
#include <sys/types.h>

/* By a signal; a debugger's stop does not count. */
bool proc_is_stopped(pid_t pid);

/* Whether a process that is younger than this one has a variable that starts with `setting`. That finds what
 * a program has left running without adopting it, which would give it another parent than it expects. */
bool proc_any_inherited(const char *setting);

#endif
