/* What the linker's --wrap puts in place of the hooks of -finstrument-functions in a shared library, since some
 * builds, such as PostgreSQL's, refuse a library that imports a name with "exit" in it. Both stubs go on only if
 * libcygprof.so is loaded, so that another tool's hooks never see an entry without its exit.
 *
 * The library retires a call by way of such a stub, and preload/arch/x86_64_code.h knows its shape. */
#include <cet.h>

    .macro stub name, slot
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 5
\name:
    .cfi_startproc
    endbr64
    cmpq $0, .Lleave(%rip)
    je 1f
    jmp *\slot(%rip)
1:  ret
    .cfi_endproc
    .size \name, . - \name
    .endm

    .text
    stub __wrap___cyg_profile_func_enter, .Lenter
    stub __wrap___cyg_profile_func_exit, .Lleave

    .section .data.rel.ro, "aw"
    .weak __real___cyg_profile_func_enter, __cygprof_func_leave
    .p2align 3
.Lenter:
    .quad __real___cyg_profile_func_enter
.Lleave:
    .quad __cygprof_func_leave

    .section .note.GNU-stack, "", @progbits
