/* The rows of top's list of processes. */
#ifndef CYGPROF_TOP_PROCESSES_H
#define CYGPROF_TOP_PROCESSES_H

#include "symbolizer/model/profile.h"

struct busy_process {
    const struct process *process;
    double busy_ns; /* that its threads spent in the chosen calls without being blocked */
};

/* A struct busy_process for each, the busiest first. */
GArray *processes_busiest_first(const struct profile *profile);

#endif
