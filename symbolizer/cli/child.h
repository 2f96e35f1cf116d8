/* Runs a program as if the shell had: same descriptors, signal mask and dispositions. While it runs,
 * signals meant for it reach it once, and this process stops and continues with it. */
#ifndef CYGPROF_CLI_CHILD_H
#define CYGPROF_CLI_CHILD_H

#include <sys/types.h>

#include "symbolizer/base/error.h"

struct child {
    pid_t pid;
    int status;     /* from waitpid() */
    int exec_errno; /* why it could not be started */
};

/* Returns when the program has ended. Of this process's descriptors, only stderr is then open. */
bool child_run(struct child *child, char *const *argv, char *const *environment, GError **error);

/* The status to exit with. If a signal ended the program, this first raises it here too, so that a shell
 * stops its loop on Ctrl-C as it would have. */
int child_pass_on_ending(const struct child *child);

#endif
