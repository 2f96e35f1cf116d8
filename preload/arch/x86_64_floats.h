/* For the little code of the library that computes with doubles. */
#ifndef CYGPROF_ARCH_X86_64_FLOATS_H
#define CYGPROF_ARCH_X86_64_FLOATS_H

#include <stdint.h>

enum { ARCH_FLOAT_FLAGS = 0x3f, ARCH_FLOAT_DEFAULTS = 0x1f80 };

static inline uint32_t arch_float_state(void)
{
    uint32_t state;
    __asm__ volatile("stmxcsr %0" : "=m"(state) : : "memory");
    return state;
}

/* Loading is slow, and seldom needed. */
static inline void arch_set_float_state(uint32_t state, uint32_t present)
{
    if (state != present)
        __asm__ volatile("ldmxcsr %0" : : "m"(state) : "memory");
}

/* Turns off traps and unusual rounding. Returns the program's state, for arch_end_floats. */
static inline uint32_t arch_begin_floats(void)
{
    uint32_t state = arch_float_state();
    arch_set_float_state(ARCH_FLOAT_DEFAULTS | (state & ARCH_FLOAT_FLAGS), state);
    return state;
}

static inline void arch_end_floats(uint32_t state)
{
    arch_set_float_state(state, arch_float_state());
}

#endif
