/* The counter and the kernel, as the library sees them on the scripted machine. */
#ifndef KERNEL_H
#define KERNEL_H

#include <stdint.h>

uint64_t scripted_ticks(void);
/* Returns minus the error number on failure. What has nothing to do with time goes to the real kernel. */
long scripted_syscall(long number, long a, long b, long c, long d, long e, long f);

#endif
