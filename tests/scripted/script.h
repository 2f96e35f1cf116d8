/* What a test program tells the scripted machine, on which time passes only when the program says so. It is C
 * and C++. The functions are null on the real machine.
 *
 * To block, a program sleeps or waits as usual: libc.c has the functions that the machine knows. */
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
