/* A hook of -finstrument-functions that does nothing, as libc's does, for a link that has no libc. It is built
 * once for each NAME, so that the linker takes only the one that is missing. */
#include <cet.h>

    .text
    .globl NAME
    .hidden NAME
    .type NAME, @function
NAME:
    .cfi_startproc
    endbr64
    ret
    .cfi_endproc
    .size NAME, . - NAME

    .section .note.GNU-stack, "", @progbits
