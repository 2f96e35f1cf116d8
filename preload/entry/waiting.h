/* Stands in front of the functions of libc that may block, and times them, so that a wait has a name. Each
 * passes its arguments on untouched. A lock is only looked at first: if it is free, nothing else is done. */
#ifndef CYGPROF_ENTRY_WAITING_H
#define CYGPROF_ENTRY_WAITING_H

#include <stdint.h>

/* What a call of `syscall` for a futex, with these `arguments`, is to go on to in place of `real`. */
uintptr_t waiting_for_futex(const uintptr_t *arguments, uintptr_t real);

#endif
