/* Macros for the library's assembly. */
#ifndef CYGPROF_ARCH_X86_64_ASM_H
#define CYGPROF_ARCH_X86_64_ASM_H

/* clang-format off */
.macro function name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro save register
    push \register
    .cfi_adjust_cfa_offset 8
.endm

.macro restore register
    pop \register
    .cfi_adjust_cfa_offset -8
.endm

/* clang-format on */

#endif
