/* What the library knows of x86-64 and of glibc's use of it. x86_64.S has the rest.
 *
 * Everywhere in the library, the `sp` of a call is the caller's stack pointer once the call has returned. */
#ifndef CYGPROF_ARCH_X86_64_H
#define CYGPROF_ARCH_X86_64_H

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#include "preload/arch/x86_64_machine.h"

enum { ARCH_PAGE_BYTES = 4096, ARCH_WORD_BYTES = 8 };

/* The register in which a landing pad is told which catch clause matched. */
enum { ARCH_SELECTOR_REGISTER = 1 };

enum { ARCH_DWARF_FRAME_POINTER = 6, ARCH_DWARF_STACK_POINTER = 7 };

/* An interposed call, as its trampoline saved it. */
struct arch_call {
    uintptr_t arguments[6];
    uintptr_t vector_count;
    uintptr_t return_address;
};

/* Stores `value` if `*word` is `expected`. It is one instruction, so no signal can split it; it has no lock
 * prefix, so it is not for words that threads share. */
static inline bool arch_replace(uint64_t *word, uint64_t expected, uint64_t value)
{
    bool was_expected;
    __asm__ volatile("cmpxchg %3, %1"
                     : "=@ccz"(was_expected), "+m"(*word), "+a"(expected)
                     : "r"(value)
                     : "memory");
    return was_expected;
}

/* The address of glibc's descriptor of this thread. */
static inline uintptr_t arch_thread_pointer(void)
{
    uintptr_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

/* Where longjmp will land. glibc hides the word by a secret and a rotation. */
static inline uintptr_t arch_jmp_buf_sp(const uintptr_t *buffer)
{
    uintptr_t secret;
    __asm__("mov %%fs:0x30, %0" : "=r"(secret));
    return (buffer[6] >> 17 | buffer[6] << 47) ^ secret;
}

static inline uintptr_t arch_context_sp(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

/* makecontext leaves the stack as at a function's entry; a saved context, as after a return. */
static inline bool arch_context_is_fresh(const ucontext_t *context)
{
    return arch_context_sp(context) % 16 != 0;
}

/* Whether the relocation fills a GOT slot, or that of a stub, with a symbol's address. */
static inline bool arch_is_slot_relocation(uint64_t type)
{
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64;
}

/* Whether the kernel's record of a signal starts at `sp`, above a handler's return address. */
static inline bool arch_is_signal_frame(uintptr_t sp)
{
    const ucontext_t *context = (const ucontext_t *)sp;
    return !context->uc_link && (uintptr_t)context->uc_mcontext.fpregs - sp - 1 < ARCH_PAGE_BYTES;
}

/* Room for the vector and floating-point registers. It must be all zeros before its first use. */
struct arch_vectors {
    _Alignas(64) uint8_t bytes[4096];
};

void arch_save_vectors(struct arch_vectors *area);
void arch_restore_vectors(const struct arch_vectors *area);
void arch_call_on_stack(void (*function)(void *context), void *context, void *stack_top);

/* Writes to a byte without changing it. Returns false if that faults, and the handler calls arch_fail_touch.
 */
bool arch_touch(void *byte);
void arch_touch_failed(void);

static inline bool arch_fail_touch(ucontext_t *context)
{
    greg_t *pc = &context->uc_mcontext.gregs[REG_RIP];
    bool is_touch = *pc == (greg_t)arch_touch;
    *pc = is_touch ? (greg_t)arch_touch_failed : *pc;
    return is_touch;
}

/* Runs `function` in a new task, which then exits. `tid` is for the flags that set and clear a task's id. */
long arch_clone(unsigned long flags, void *stack_top, int *tid, void (*function)(void *context),
                void *context);

#endif
