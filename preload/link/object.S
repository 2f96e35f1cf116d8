/* cygprof-hooks.o: the stubs as an object, for those who write the compiler's flags themselves. */
#include <cet.h>

    .include "preload/link/hooks.s"

    .section .note.GNU-stack, "", @progbits
