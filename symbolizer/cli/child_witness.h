/* A process that stands beside the program, in the same process group, with every signal blocked.
 *
 * The kernel does not say whether a signal was sent to this process or to its whole group. Nobody has a
 * reason to signal the witness alone, so what has reached it has also reached the program.
 *
 * It also stands in when this process cannot act: it passes on SIGKILL and SIGSTOP, and wakes this process
 * when the program has been continued without it. */
#ifndef CYGPROF_CLI_CHILD_WITNESS_H
#define CYGPROF_CLI_CHILD_WITNESS_H

#include <signal.h>
#include <stdbool.h>

struct witness {
    pid_t pid; /* 0 if there is none, or it has been waited for */
    int line;
};

/* The caller has blocked every signal, and holds no descriptor but 0 to 2 that matters to anyone else. */
bool witness_start(struct witness *witness, pid_t program);
void witness_dismiss(struct witness *witness);

/* Whether the signal that this process has just taken has reached the witness too, which then forgets it. */
bool witness_saw(const struct witness *witness, const siginfo_t *signal);

/* Brackets the time for which this process stops itself because the program has stopped. */
void witness_expect_stop(const struct witness *witness, bool is_expected);

#endif
