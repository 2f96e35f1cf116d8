/* What C cannot say: hooks that keep every register, trampolines for the interposed functions, and the memory
 * routines that compilers call by themselves. */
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

/* The library's C code uses no vector register, and saves them all before it calls libc. `store_paused` is the
 * byte of the epoch that has DUMP_EPOCH_PAUSED. */
.macro frame_hook name, body
    .p2align 5
function \name
    testb $1, store_paused(%rip)
    jz 1f
    ret
1:  save %rbp
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp register, %rax, %rcx, %rdx, %rsi, %rdi, %r8, %r9, %r10, %r11
    push \register
    .endr
    lea 16(%rbp), %rdi
    and $-16, %rsp
    call \body
    lea -72(%rbp), %rsp
    .irp register, %r11, %r10, %r9, %r8, %rdi, %rsi, %rdx, %rcx, %rax, %rbp
    pop \register
    .endr
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
end \name
.endm

    frame_hook __cygprof_frame_enter, hooks_frame_enter
    frame_hook __cygprof_frame_exit, hooks_frame_exit
    .globl __cygprof_frame_leave
    .set __cygprof_frame_leave, __cygprof_frame_exit

    .hidden arch_call_on_stack
function arch_call_on_stack
    save %rbp
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    xchg %rdi, %rsi
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
    ret
end arch_call_on_stack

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

/* See link/versions.map. */
    .symver pthread_cond_wait, pthread_cond_wait@GLIBC_2.3.2, remove
    .symver pthread_cond_timedwait, pthread_cond_timedwait@GLIBC_2.3.2, remove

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
