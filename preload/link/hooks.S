/* cygprof-hooks.o, which `cygprof cc` links into every program and library that gcc builds. gcc's hooks after
 * inlining are in no library, so these stubs go on to libcygprof.so if it is loaded, and else return.
 * They change no register but the flags. arch_stub_slot knows their shape. */
#include <cet.h>

.macro stub name, hook
    .weak \hook
    .weak \name
    .hidden \name
    .type \name, @function
    .p2align 5
\name:
    .cfi_startproc
    _CET_ENDBR
    cmpq $0, \hook@GOTPCREL(%rip)
    je 1f
    jmp *\hook@GOTPCREL(%rip)
1:  ret
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    stub __cygprof_fentry__, __cygprof_frame_enter
    stub __return__, __cygprof_frame_exit

    .section .note.GNU-stack, "", @progbits
