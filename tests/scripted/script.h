/* What a test program tells the scripted machine, on which time passes only when the program says so. It is C
 * and C++. The functions are null on the real machine.
 *
 * The machine is libmachine.so, which is preloaded after a build of the library whose counter and system
 * calls lead there: see build.mk. A scenario asks for it with a mark from tests/scenarios/harness.py.
 *
 * To block or to read a clock, a program calls usleep, poll, read, pthread_mutex_lock or clock_gettime as
 * usual: libc.c has the functions that the machine knows. Threads take turns in the order of the machine's
 * time, so one that spins until another acts hangs.
 *
 * To be sampled by CYGPROF_SAMPLE, a program runs real code until its CPU clock has gained enough. Each
 * sample counts as 4 ms: see sampling.h. */
#ifndef SCRIPT_H
#define SCRIPT_H

#ifdef __cplusplus
extern "C" {
#endif

#define SCRIPTED __attribute__((weak))

enum { SCRIPT_FSYNC_MS = 30 };

SCRIPTED void script_compute(long ns);
/* The thread spends this long in the kernel, on so many page faults. */
SCRIPTED void script_fault(long faults, long ns);
SCRIPTED void script_be_preempted(long ns);
/* The time slice is used up. As in Linux, that is found out when the thread's CPU clock is next read, and the
 * thread is then preempted for this long. */
SCRIPTED void script_use_up_slice(long preempted_ns);

#ifdef __cplusplus
}
#endif

#endif
