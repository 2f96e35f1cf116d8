/* Functions that are hard to patch, or must be left alone. awkward.c says what each is to return. */
    .text
.macro function name
    .globl \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
.endm
.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

function loops_to_its_start
    add $3, %esi
    dec %edi
    jnz loops_to_its_start
    mov %esi, %eax
    ret
end loops_to_its_start

function jumps_on_a_condition
    test %edi, %edi
    jnz doubles
    mov $-1, %eax
    ret
end jumps_on_a_condition

function doubles
    lea (%rdi, %rdi), %eax
    ret
end doubles

function switches_in_the_red_zone
    mov %esi, -8(%rsp)
    lea .Ltable(%rip), %rdx
    movslq (%rdx, %rdi, 4), %rax
    add %rdx, %rax
    jmp *%rax
1:  incl -8(%rsp)
2:  mov -8(%rsp), %eax
    ret
end switches_in_the_red_zone
    .section .rodata
    .p2align 2
.Ltable:
    .long 1b - .Ltable, 2b - .Ltable
    .text

function jumps_through_the_red_zone
    mov %rsi, -16(%rsp)
    jmp *-16(%rsp)
end jumps_through_the_red_zone

function returns_the_carry
    cmp $10, %edi
    mov $0, %eax
    ret
end returns_the_carry

function takes_the_carry
    adc $0, %eax
    add $100, %eax
    ret
end takes_the_carry

function uses_the_carry
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    call returns_the_carry
    call takes_the_carry
    call returns_the_carry
    adc %edi, %eax
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    ret
end uses_the_carry

function enters_another
    mov $40, %eax
    jmp .Lshared
end enters_another

function is_entered
    mov $20, %eax
.Lshared:
    add %edi, %eax
    ret
end is_entered

function hides_its_frame
    push %rbx
    mov %edi, %ebx
    lea 1(%rbx), %edi
    pop %rbx
    jmp doubles
end hides_its_frame

    .section .note.GNU-stack, "", @progbits
