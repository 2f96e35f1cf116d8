/* Stands in for the library's header of this name, so that the library runs on the scripted machine. */
#ifndef CYGPROF_ARCH_X86_64_MACHINE_H
#define CYGPROF_ARCH_X86_64_MACHINE_H

#include "tests/scripted/kernel.h"

#define arch_ticks scripted_ticks
#define arch_syscall scripted_syscall

#endif
