#include "preload/arch/x86_64.h"

#include <cpuid.h>

/* x87, SSE, AVX and AVX-512 */
enum { XSAVE_PARTS = 0xe7 };
static enum { UNKNOWN, FXSAVE, XSAVE } method;

void arch_save_vectors(struct arch_vectors *area)
{
    if (method == UNKNOWN) {
        unsigned a, b, c, d;
        __cpuid(1, a, b, c, d);
        method = c & bit_OSXSAVE ? XSAVE : FXSAVE;
    }
    if (method == XSAVE)
        __asm__ volatile("xsave64 %0" : "+m"(*area) : "a"(XSAVE_PARTS), "d"(0) : "memory");
    else
        __asm__ volatile("fxsave64 %0" : "+m"(*area) : : "memory");
}

void arch_restore_vectors(const struct arch_vectors *area)
{
    if (method == XSAVE)
        __asm__ volatile("xrstor64 %0" : : "m"(*area), "a"(XSAVE_PARTS), "d"(0) : "memory");
    else
        __asm__ volatile("fxrstor64 %0" : : "m"(*area) : "memory");
}
