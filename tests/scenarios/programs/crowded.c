/* crowded RIVALS SHAPE: shares one core with that many busy processes. A "long" shape computes between calls
 * of an empty function; a "short" one makes only those calls. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>

#include "stalls.h"

SEEN void tick(void)
{
    sink++;
}

SEEN void work(int rounds, int steps)
{
    for (int i = 0; i < rounds; i++) {
        count_to(steps);
        tick();
    }
}

int main(int argc, char **argv)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (argc != 3 || sched_setaffinity(0, sizeof one, &one))
        return 2;
    pid_t parent = getpid();
    for (int i = atoi(argv[1]); i > 0; i--) {
        if (fork() == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            while (getppid() == parent)
                count_to(100000);
            _exit(0);
        }
    }
    int is_long = strcmp(argv[2], "long") == 0;
    while (read_ns(CLOCK_THREAD_CPUTIME_ID) < (is_long ? 300 : 50) * (int64_t)MS)
        is_long ? work(20, 1500000) : work(300000, 0);
    return 0;
}
