/* void call_probe(const struct registers *wanted, struct registers seen[2])
 * Calls a function that has gcc's hooks after inlining, with `wanted` in every register that may carry an
 * argument or a result, and notes what is in them after each hook. VECTOR is xmm, ymm or zmm, and MOVE an
 * instruction that moves one. registers.c has the layout. */

#define INTEGERS rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
#define VECTORS_AT 80
#define X87_AT (VECTORS_AT + 16 * 64)
#define BYTES (X87_AT + 32)
/* space::probe<int>, so that matching its name needs the demangler */
#define PROBE _ZN5space5probeIiEEvv

.macro load kind
    .set at, 0
    .irp register, INTEGERS
    mov at(%rbx), %\register
    .set at, at + 8
    .endr
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    MOVE VECTORS_AT + 64 * \n(%rbx), %\kind\n
    .endr
    fldt X87_AT + 16(%rbx)
    fldt X87_AT(%rbx)
.endm

.macro note kind
    .set at, 0
    .irp register, INTEGERS
    mov %\register, at(%rbp)
    .set at, at + 8
    .endr
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    MOVE %\kind\n, VECTORS_AT + 64 * \n(%rbp)
    .endr
    fstpt X87_AT(%rbp)
    fstpt X87_AT + 16(%rbp)
    add $BYTES, %rbp
.endm

    .text
    .type PROBE, @function
PROBE:
    .cfi_startproc
    call __cygprof_fentry__
    note VECTOR
    load VECTOR
    call __return__
    ret
    .cfi_endproc
    .size PROBE, . - PROBE

    .globl call_probe
    .type call_probe, @function
call_probe:
    push %rbx
    push %rbp
    push %rbp
    mov %rdi, %rbx
    mov %rsi, %rbp
    load VECTOR
    call PROBE
    note VECTOR
    pop %rbp
    pop %rbp
    pop %rbx
    ret
    .size call_probe, . - call_probe

    .section .note.GNU-stack, "", @progbits
