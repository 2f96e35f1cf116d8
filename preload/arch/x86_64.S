/* What C cannot say: changes of stack, and the memory routines that compilers call by themselves. */
#include <cet.h>
#include <sys/syscall.h>

#include "preload/arch/x86_64_asm.h"

.text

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

/* Returns the new task's id, or minus the error number. The task never returns from here, as its shadow stack
 * is a new one. */
    .hidden arch_clone
function arch_clone
    mov %r8, %r9
    mov %rdx, %r10
    sub $16, %rsi
    mov %rcx, (%rsi)
    mov $SYS_clone, %eax
    syscall
    test %eax, %eax
    jz 1f
    ret
1:  .cfi_undefined %rip
    mov %r9, %rdi
    call *(%rsp)
    mov $SYS_exit, %eax
    xor %edi, %edi
    syscall
end arch_clone

/* A handler that finds a fault at arch_touch itself goes on at arch_touch_failed. */
    .hidden arch_touch, arch_touch_failed
    .globl arch_touch_failed
function arch_touch
    lock orb $0, (%rdi)
    mov $1, %eax
    ret
arch_touch_failed:
    xor %eax, %eax
    ret
end arch_touch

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
