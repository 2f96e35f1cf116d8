/* Trampolines for the interposed functions, and the memory routines that compilers call by themselves. */
#include "preload/interposed.h"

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

    .text

/* Tells interpose_before of call number %r11d, then jumps to the real function. It leaves no frame
 * behind, so the real function may return twice, never, or to another thread. */
    .hidden arch_forward
function arch_forward
    .irp register, %rax, %r9, %r8, %rcx, %rdx, %rsi, %rdi
    save \register
    .endr
    mov %r11d, %edi
    mov %rsp, %rsi
    call interpose_before
    mov %rax, %r11
    .irp register, %rdi, %rsi, %rdx, %rcx, %r8, %r9, %rax
    restore \register
    .endr
    jmp *%r11
end arch_forward

    .set number, 0
.macro trampoline name
function \name
    mov $number, %r11d
    jmp arch_forward
end \name
    .set number, number + 1
.endm

#define TRAMPOLINE(name, before) trampoline name;
INTERPOSED(TRAMPOLINE)

/* The child overwrites the stack before the parent returns, so the return address waits in
 * thread-local storage. */
function vfork
    save %rax
    mov 8(%rsp), %rdi
    call interpose_before_vfork
    add $16, %rsp
    .cfi_adjust_cfa_offset -16
    .cfi_undefined %rip
    call *%rax
    save %rax
    save %rax
    mov %eax, %edi
    lea 16(%rsp), %rsi
    call interpose_after_vfork
    mov %rax, 8(%rsp)
    .cfi_offset %rip, -8
    restore %rax
    ret
end vfork

/* The program may define its own, instrumented; libc's use vector registers. */
    .hidden memcpy
function memcpy
    mov %rdi, %rax
    mov %rdx, %rcx
    rep movsb
    ret
end memcpy

    .hidden memset
function memset
    mov %rdi, %r8
    mov %esi, %eax
    mov %rdx, %rcx
    rep stosb
    mov %r8, %rax
    ret
end memset

    .section .note.GNU-stack, "", @progbits
