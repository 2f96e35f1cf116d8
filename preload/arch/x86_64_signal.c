#include "preload/arch/x86_64_signal.h"

enum { HAS_RESTORER = 0x04000000 };

/* Unwinders know a signal's frame by these very instructions, if no function's table covers the byte before.
 */
__attribute__((visibility("hidden"))) void arch_return_from_signal(void);
__asm__(".pushsection .text; nop; .globl arch_return_from_signal; .hidden arch_return_from_signal;"
        "arch_return_from_signal: mov $15, %rax; syscall; .popsection");

struct arch_action arch_action_for(arch_handler *handler, uint64_t flags)
{
    return (struct arch_action){handler, flags | HAS_RESTORER, arch_return_from_signal, UINT64_MAX};
}

void arch_copy_registers(uint64_t registers[DUMP_SAMPLE_REGISTERS], const ucontext_t *context)
{
    static const uint8_t places[DUMP_SAMPLE_REGISTERS] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (int i = 0; i < DUMP_SAMPLE_REGISTERS; i++)
        registers[i] = (uint64_t)context->uc_mcontext.gregs[places[i]];
}
