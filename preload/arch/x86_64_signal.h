/* Signals as the kernel has them on x86-64, for the handlers that the library installs without libc. */
#ifndef CYGPROF_ARCH_X86_64_SIGNAL_H
#define CYGPROF_ARCH_X86_64_SIGNAL_H

#include <signal.h>

#include "format/samples.h"
#include "preload/arch/x86_64.h"

typedef void arch_handler(int number, siginfo_t *info, void *context);

struct arch_action {
    arch_handler *handler;
    uint64_t flags;
    void (*restorer)(void);
    uint64_t mask;
};

/* The action that runs `handler` with every signal blocked. */
struct arch_action arch_action_for(arch_handler *handler, uint64_t flags);

void arch_copy_registers(uint64_t registers[DUMP_SAMPLE_REGISTERS], const ucontext_t *context);

static inline uintptr_t arch_context_frame_pointer(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RBP];
}

static inline uintptr_t arch_context_pc(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
}

#endif
