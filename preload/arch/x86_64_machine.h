/* The two instructions through which the library learns anything of time or of the kernel. The tests put a
 * scripted machine in place of this file. */
#ifndef CYGPROF_ARCH_X86_64_MACHINE_H
#define CYGPROF_ARCH_X86_64_MACHINE_H

#include <stdint.h>

static inline uint64_t arch_ticks(void)
{
    return __builtin_ia32_rdtsc();
}

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

#endif
