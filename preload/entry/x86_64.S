/* The ways in that C cannot write: hooks that keep every register, and trampolines for the interposed functions.
 */
#include <cet.h>

#include "preload/arch/x86_64_asm.h"
#include "preload/arch/x86_64_relays.h"
#include "preload/entry/interposed.h"
#include "preload/features/budget/spells_asm.h"

    .text

/* The library's C code uses no vector register, and saves them all before it calls libc. The others are saved as in
 * struct arch_hook_registers. */
.macro save_registers
    save %rbp
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp register, %rax, %rcx, %rdx, %rsi, %rdi, %r8, %r9, %r10, %r11
    push \register
    .endr
    lea 16(%rbp), %rdi
    and $-16, %rsp
.endm

.macro leave_hook
    lea -72(%rbp), %rsp
    .irp register, %r11, %r10, %r9, %r8, %rdi, %rsi, %rdx, %rcx, %rax, %rbp
    pop \register
    .endr
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
.endm

.macro reload_registers
    .set offset, 0
    .irp register, %rax, %rcx, %rdx, %rsi, %rdi, %r8, %r9, %r10, %r11
    .set offset, offset - 8
    mov offset(%rbp), \register
    .endr
.endm

/* What a hook does while recording is stopped, and during a spell: see plain_hook in hooks.c. `store_paused` is the
 * byte of the epoch that has DUMP_EPOCH_PAUSED. */
.macro begin_hook name, is_exit
    .p2align 5
function \name\()_aside
    .hidden \name\()_aside
.Lspell\@:
    save %rax
    save %rcx
    mov 16(%rsp), %rax
    mov spells_factor(%rip), %ecx
    imul %eax, %ecx
    shr $32 - SPELLS_SLOT_BITS, %ecx
    shl $4, %ecx
    lea spells_slots(%rip), %rax
    add %rax, %rcx
    mov 16(%rsp), %rax
    cmp %rax, (%rcx)
    jne .Lother\@
    mov spells_probe@gottpoff(%rip), %rax
    .if \is_exit
    lea 24(%rsp), %rcx
    cmp %rcx, %fs:(%rax)
    .else
    addl $SPELLS_STEP, %fs:8(%rax)
    add $24, %rsp
    .cfi_adjust_cfa_offset -24
    cmp %rsp, %fs:(%rax)
    lea -24(%rsp), %rsp
    .cfi_adjust_cfa_offset 24
    jne 2f
    movq $0, %fs:(%rax)
2:  mov %fs:8(%rax), %eax
    cmp 8(%rcx), %eax
    .endif
    .cfi_remember_state
    restore %rcx
    restore %rax
    .if \is_exit
    je 1f
    .else
    jbe 1f
    .endif
    ret
1:  save_registers
    mov $\is_exit, %esi
    call hooks_frame_probe
    leave_hook
    .cfi_restore_state
.Lother\@:
    restore %rcx
    restore %rax
    jmp .Lusual\@
.Lpaused\@:
    save %rax
    mov doze_countdown@gottpoff(%rip), %rax
    decl %fs:(%rax)
    restore %rax
    js 1f
    ret
1:  save_registers
    mov $\is_exit, %esi
    call hooks_frame_doze
    leave_hook
end \name\()_aside

    .p2align 5
function \name
    testb $1, store_paused(%rip)
    jnz .Lpaused\@
    cmpb $0, spells_on(%rip)
    jnz .Lspell\@
.Lusual\@:
    save_registers
.endm

begin_hook __cygprof_frame_enter, 0
    call hooks_frame_enter
    leave_hook
end __cygprof_frame_enter

    .hidden hooks_frame_leave
begin_hook hooks_frame_leave, 1
    mov 8(%rbp), %rax
    cmpb $0xc3, (%rax)
    jne 3f
    call hooks_frame_exit
2:  .cfi_remember_state
    leave_hook
    .cfi_restore_state
3:  call hooks_frame_jump
    test %rax, %rax
    jz 2b

/* %rax is a relay, which is to call the jump that this hook would return to. So this hook never returns, and its
 * entry comes off the processor's shadow stack, if that is on. */
    xor %ecx, %ecx
    rdsspq %rcx
    jrcxz 6f
    mov $1, %ecx
    incsspq %rcx
6:  test %rdx, %rdx
    js 8f

/* This frame becomes the relay's. Below it goes a copy of the %rdx bytes that may hold arguments, at the same place
 * in a cache line. */
    lea 24(%rbp), %rsi
    lea 104 + 63(%rdx), %rcx
    and $-64, %rcx
    mov %rsi, %rdi
    sub %rcx, %rdi
    mov %rdi, %rsp
    mov %rax, -80(%rbp)
    cmp $1024, %rdx
    jb 5f
    mov %rdx, %rcx
    rep movsb
    jmp 7f
4:  mov (%rsi, %rdx), %rax
    mov %rax, (%rdi, %rdx)
5:  sub $8, %rdx
    jns 4b
7:  reload_registers
    jmp *-80(%rbp)

/* A relay in place begins above the return address, and has no frame. */
8:  lea -80(%rbp), %rsp
    mov %rax, (%rsp)
    reload_registers
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    lea 16(%rsp), %rsp
    .cfi_def_cfa_offset 0
    jmp *-104(%rsp)
end hooks_frame_leave

/* Programs import the first name, which has no "exit" in it, as some builds refuse such imports. Those that the
 * first release built import the second. */
    .irp name, __cygprof_frame_leave, __cygprof_frame_exit
    .globl \name
    .type \name, @function
    .set \name, hooks_frame_leave
    .endr

/* A relay ends by jumping here, in place of the return of the call that it was made for. */
function __cygprof_frame_relayed
.Lrelayed:
    call hooks_frame_leave
    ret
end __cygprof_frame_relayed

/* The relay of link/hooks.s, for functions that were patched. */
    .hidden relay_for_plans
function relay_for_plans
    .cfi_def_cfa %rbp, 24
    .cfi_offset %rbp, -24
    endbr64
    call *8(%rbp)
    leave
    .cfi_def_cfa %rsp, 16
    .cfi_restore %rbp
    lea 8(%rsp), %rsp
    .cfi_def_cfa_offset 8
    jmp .Lrelayed
end relay_for_plans

/* Each of these stands for one return address, which it puts back after the call. An unwinder finds that address by
 * the operand of the push. */
    .hidden relays_in_place, relays_returns
    .balign ARCH_IN_PLACE_BYTES
function relays_in_place
    .cfi_escape 0x10, 16, 22                        /* the return address is kept at: */
    .cfi_escape 0x80, 0, 0x09, 0xf0, 0x1a, 0x23, 10 /*   (%rip & -16) + 10, the end of the push, */
    .cfi_escape 0x80, 0, 0x09, 0xf0, 0x1a, 0x23, 6  /*   plus what (%rip & -16) + 6 holds */
    .cfi_escape 0x06, 0x0d, 0xff, 0xff, 0xff, 0x7f  /*   in its low 31 bits */
    .cfi_escape 0x1a, 0x22
    .set number, 0
    .rept ARCH_IN_PLACE_COUNT
    .cfi_def_cfa_offset 0
    call *-16(%rsp)
    pushq relays_returns + 8 * number(%rip)
    .cfi_def_cfa_offset 8
    jmp .Lrelayed
    .balign ARCH_IN_PLACE_BYTES, 0xcc
    .set number, number + 1
    .endr
end relays_in_place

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
/* The child would overwrite the processor's shadow stack too. Its calls then end at the parent's next hook. */
    xor %ecx, %ecx
    rdsspq %rcx
    jrcxz 1f
    .cfi_remember_state
    restore %rcx
    jmp *%rax
    .cfi_restore_state
1:    add $16, %rsp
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

    .section .note.GNU-stack, "", @progbits
