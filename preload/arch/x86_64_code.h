/* Recognises x86-64's calls and jumps, and knows how to switch each off by changing one byte, a write that no
 * thread can see half of. The callers see to it that the bytes looked at are mapped. */
#ifndef CYGPROF_ARCH_X86_64_CODE_H
#define CYGPROF_ARCH_X86_64_CODE_H

#include <stdbool.h>
#include <stdint.h>

enum { ARCH_SHORT_BRANCH_BYTES = 5, ARCH_LONG_BRANCH_BYTES = 6 };

struct arch_branch {
    uintptr_t target; /* 0 if there is no such branch here */
    bool is_indirect; /* `target` is a slot that holds the address */
    bool is_jump;
    uint8_t off_opcode; /* makes a call a `test`, which changes only the flags, and a jump a return */
};

static inline uintptr_t arch_relative(const uint8_t *displacement)
{
    int32_t value = 0;
    __builtin_memcpy(&value, displacement, sizeof value);
    return (uintptr_t)displacement + sizeof value + (uintptr_t)(intptr_t)value;
}

/* The call or jump that would start at `code`. It may be the middle of another instruction. */
static inline struct arch_branch arch_branch_at(const uint8_t *code)
{
    if (code[0] == 0xe8 || code[0] == 0xe9)
        return (struct arch_branch){arch_relative(code + 1), false, code[0] == 0xe9,
                                    code[0] == 0xe9 ? 0xc3 : 0xa9};
    if (code[0] == 0xff && (code[1] == 0x15 || code[1] == 0x25))
        return (struct arch_branch){arch_relative(code + 2), true, code[1] == 0x25,
                                    code[1] == 0x25 ? 0xc3 : 0x85};
    return (struct arch_branch){0};
}

static inline bool arch_is_jump(const uint8_t *code)
{
    return code[0] == 0xeb || arch_branch_at(code).is_jump;
}

static inline unsigned arch_branch_bytes(struct arch_branch branch)
{
    return branch.is_indirect ? ARCH_LONG_BRANCH_BYTES : ARCH_SHORT_BRANCH_BYTES;
}

/* The slot that a PLT entry, or a stub of link/hooks.S, jumps through; 0 if `code` is neither. */
static inline uintptr_t arch_stub_slot(const uint8_t *code)
{
    if (code[0] == 0xf3 && code[1] == 0x0f && code[2] == 0x1e && code[3] == 0xfa) /* endbr64 */
        code += 4;
    if (code[0] == 0x41 && code[1] == 0xbb) /* mov $n, %r11d */
        code += 6;
    else if (code[0] == 0x48 && code[1] == 0x83 && code[2] == 0x3d && code[8] == 0x74) /* cmpq $0, slot; je */
        code += 10;
    else if (code[0] == 0xf2) /* bnd */
        code += 1;
    struct arch_branch jump = arch_branch_at(code);
    return jump.is_jump && jump.is_indirect ? jump.target : 0;
}

/* Whether the code after a hook call pops the static chain, which gcc keeps on the stack for a nested
 * function. */
static inline bool arch_pops_static_chain(const uint8_t *code)
{
    return code[0] == 0x41 && code[1] == 0x5a;
}

/* Whether `code` is the rt_sigreturn stub to which signal handlers return. */
static inline bool arch_is_signal_return(const uint8_t *code)
{
    static const uint8_t stub[] = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05};
    for (unsigned i = 0; i < sizeof stub; i++)
        if (code[i] != stub[i])
            return false;
    return true;
}

#endif
