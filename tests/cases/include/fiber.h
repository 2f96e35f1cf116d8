/* Fibers that switch in their own assembly, so that no library call announces a switch. */
#ifndef FIBER_H
#define FIBER_H

#include "case.h"

void fiber_switch(void **save, void *load) __asm__("fiber_switch");
__asm__(".pushsection .text\nfiber_switch:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi); mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n.popsection");

/* Returns what fiber_switch loads to start `entry`, which must not return. */
UNHOOKED void *fiber_make(void *stack, size_t bytes, void (*entry)(void))
{
    enum { SAVED_REGISTERS = 6 };
    void **top = (void **)((char *)stack + bytes) - 2;
    top[0] = (void *)entry;
    top[1] = NULL;
    return top - SAVED_REGISTERS;
}

#endif
