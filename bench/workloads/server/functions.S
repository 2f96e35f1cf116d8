/* FUNCTIONS empty functions, and call_every_function, which calls each once. With HOOKED they call the hooks as
 * -finstrument-functions would. A compiler would take minutes over them. */
    .macro hook name, function
#ifdef HOOKED
    lea \function(%rip), %rdi
    mov 8(%rsp), %rsi
    call \name@PLT
#endif
    .endm

    .macro function
    .text 1
    .type generated_\@, @function
generated_\@:
    push %rax
    hook __cyg_profile_func_enter, generated_\@
    hook __cyg_profile_func_exit, generated_\@
    pop %rax
    ret
    .size generated_\@, . - generated_\@
    .text 0
    call generated_\@
    .endm

    .text 0
    .globl call_every_function
    .type call_every_function, @function
call_every_function:
    push %rax
    .rept FUNCTIONS
    function
    .endr
    pop %rax
    ret
    .size call_every_function, . - call_every_function

    .section .note.GNU-stack, "", @progbits
