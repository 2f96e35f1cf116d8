/* How the process was started. Servers overwrite their arguments and environment with a title, and change
 * folder, so all that is needed of them is copied at the start. */
#ifndef CYGPROF_CONFIG_LAUNCH_H
#define CYGPROF_CONFIG_LAUNCH_H

#include <linux/limits.h>

#include "preload/base/sys.h"

struct launch {
    uint64_t run_id;
    char run_folder[PATH_MAX]; /* where the run's first process started */
    char program[PATH_MAX];    /* absolute, as it was given to exec */
    char command[16 << 10];    /* the arguments, each ended by NUL */
    size_t command_bytes;
    bool is_command_cut;
    /* Where the kernel put the arguments, and the environment after them. The program may write there. */
    const char *argument_area;
    size_t argument_area_bytes;
    int rank; /* in an MPI job, or -1 */
};

extern INTERNAL struct launch launch;

char **launch_environment(void);
void launch_capture(void);
/* The value that a CYGPROF_ variable had at the start; NULL if it had none, or an empty one. */
const char *launch_variable(const char *name);
/* Each of them as NAME=VALUE: the first after NULL, and NULL after the last. */
const char *launch_next_entry(const char *entry);

/* Passes the run on to the programs that this one starts, in CYGPROF_RUN: "RUN ID,FIRST PID,FOLDER", with 16
 * hexadecimal and 10 decimal digits. Only for a constructor: libc resets the environment before those. */
void launch_export_run(void);
/* Likewise for any NAME=VALUE, which must last. Returns the string that is then in the environment. */
char *launch_export(char *entry);
/* Whether this is the run's first instrumented process. Shells and other wrappers before it do not count. */
bool launch_claim_first(void);

#endif
