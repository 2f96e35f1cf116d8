/* Recognises x86-64's calls and jumps, and knows how to switch each off by changing one byte, a write that no
 * thread can see half of. The callers see to it that the bytes looked at are mapped. */
#ifndef CYGPROF_ARCH_X86_64_CODE_H
#define CYGPROF_ARCH_X86_64_CODE_H

#include <stdbool.h>
#include <stdint.h>

#include "preload/arch/x86_64.h"

enum { ARCH_SHORT_BRANCH_BYTES = 5, ARCH_LONG_BRANCH_BYTES = 6, ARCH_STUB_BYTES = 20 };
enum {
    ARCH_CALL_OPCODE = 0xe8,
    ARCH_TEST_OPCODE = 0xa9,

    ARCH_INDIRECT_OPCODE = 0xff,
    ARCH_INDIRECT_TEST_OPCODE = 0x85
};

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
                                    code[1] == 0x25 ? 0xc3 : ARCH_INDIRECT_TEST_OPCODE};
    return (struct arch_branch){0};
}

static inline unsigned arch_branch_bytes(struct arch_branch branch)
{
    return branch.is_indirect ? ARCH_LONG_BRANCH_BYTES : ARCH_SHORT_BRANCH_BYTES;
}

/* No thread may be running the bytes that these write. */
static inline void arch_write_branch(uint8_t *code, uint8_t opcode, uintptr_t target)
{
    uint32_t distance = (uint32_t)(target - (uintptr_t)code - ARCH_SHORT_BRANCH_BYTES);
    *code = opcode;
    __builtin_memcpy(code + 1, &distance, sizeof distance);
}

/* Returns where it goes. */
static inline uint8_t *arch_write_short_jump(uint8_t *code, int8_t distance)
{
    code[0] = 0xeb;
    code[1] = (uint8_t)distance;
    return code + 2 + distance;
}

/* Steps over an endbr64. */
static inline const uint8_t *arch_skip_landing_mark(const uint8_t *code)
{
    return code[0] == 0xf3 && code[1] == 0x0f && code[2] == 0x1e && code[3] == 0xfa ? code + 4 : code;
}

/* The slot that a PLT entry, or a stub of link/hooks.s, jumps through; 0 if `code` is neither. */
static inline uintptr_t arch_stub_slot(const uint8_t *code)
{
    code = arch_skip_landing_mark(code);
    if (code[0] == 0x41 && code[1] == 0xbb) /* mov $n, %r11d */
        code += 6;
    else if (code[0] == 0x48 && code[1] == 0x83 && code[2] == 0x3d && code[8] == 0x74) /* cmpq $0, slot; je */
        code += 10;
    else if (code[0] == 0xf2) /* bnd */
        code += 1;
    struct arch_branch jump = arch_branch_at(code);
    return jump.is_jump && jump.is_indirect ? jump.target : 0;
}

/* Whether `code` is a stub of link/hooks.s: endbr64; cmpq $0, slot; je; jmp *slot. */
static inline bool arch_is_hook_stub(const uint8_t *code)
{
    /* The first byte may be a debugger's. */
    return code[1] == 0x0f && code[2] == 0x1e && code[3] == 0xfa && code[4] == 0x48 &&
           arch_stub_slot(code + 4) == arch_relative(code + 7) + 1;
}

/* The prefix of a dormant hook (link/dormant.s), or a debugger's breakpoint in its place. */
static inline bool arch_is_dormant_prefix(uint8_t byte)
{
    return byte == 0x40 || byte == 0xcc;
}

/* The first opcode from `code` on that looks like a dormant hook's, and whose operand ends by `end`; or NULL.
 * The byte before `code` is read too. */
static inline const uint8_t *arch_find_dormant(const uint8_t *code, const uint8_t *end)
{
    const uint64_t ones = UINT64_MAX / 0xff;
    while (code + ARCH_SHORT_BRANCH_BYTES <= end) {
        if (*code == ARCH_TEST_OPCODE && arch_is_dormant_prefix(code[-1]))
            return code;
        /* The lowest bit of `matches` is in the word's first byte that is the opcode. */
        uint64_t word, matches = 0;
        for (code++; !matches && code + sizeof word <= end;) {
            __builtin_memcpy(&word, code, sizeof word);
            word ^= ones * ARCH_TEST_OPCODE;
            matches = (word - ones) & ~word & ones << 7;
            if (__builtin_expect(matches != 0, 0))
                code += __builtin_ctzll(matches) / 8;
            else
                code += sizeof word;
        }
    }
    return 0;
}

/* The registers as gcc's hooks after inlining save them, just below the hook's `sp`. */
struct arch_hook_registers {
    uintptr_t r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbp, site;
};

/* A register by its number in an instruction. A function has restored the others before its last jump, so
 * they cannot hold its target. */
static inline uintptr_t arch_hook_register(const uintptr_t *sp, unsigned number)
{
    const struct arch_hook_registers *saved = (const struct arch_hook_registers *)sp - 1;
    enum { RSP = 4 };
    if (number == RSP)
        return (uintptr_t)sp;
    const uintptr_t *const places[16] = {
        [0] = &saved->rax, [1] = &saved->rcx, [2] = &saved->rdx,  [6] = &saved->rsi, [7] = &saved->rdi,
        [8] = &saved->r8,  [9] = &saved->r9,  [10] = &saved->r10, [11] = &saved->r11};
    return places[number] ? *places[number] : 0;
}

static inline uintptr_t arch_hook_frame_pointer(const uintptr_t *sp)
{
    return ((const struct arch_hook_registers *)sp)[-1].rbp;
}

/* The address that the memory operand at `modrm` stands for. */
static inline uintptr_t arch_hook_operand(const uintptr_t *sp, unsigned rex, const uint8_t *modrm)
{
    unsigned mode = *modrm >> 6, base = *modrm & 7;
    const uint8_t *at = modrm + 1;
    uintptr_t address = 0;
    if (!mode && base == 5)
        return arch_relative(at);
    if (base == 4) {
        unsigned index = (*at >> 3 & 7) | (rex & 2) << 2;
        address = index == 4 ? 0 : arch_hook_register(sp, index) << (*at >> 6);
        base = *at++ & 7;
    }
    if (mode || base != 5)
        address += arch_hook_register(sp, base | (rex & 1) << 3);
    if (mode == 1)
        return address + (uintptr_t)(intptr_t)(int8_t)*at;
    return mode || base == 5 ? address + arch_relative(at) - (uintptr_t)at - 4 : address;
}

/* Where the jump goes that follows the exit hook at `sp`; 0 if it is no jump.  */
static inline uintptr_t arch_hook_jump_target(const uintptr_t *sp)
{
    const uint8_t *code = (const uint8_t *)sp[-1];
    uintptr_t segment = 0;
    for (; *code == 0x3e || *code == 0x2e || *code == 0xf2 || *code == 0x64;
         code++) /* notrack, cs, bnd, fs */
        segment = *code == 0x64 ? arch_thread_pointer() : segment;
    if (*code == 0xe9)
        return arch_relative(code + 1);
    if (*code == 0xeb)
        return (uintptr_t)(code + 2 + (int8_t)code[1]);
    unsigned rex = (*code & 0xf0) == 0x40 ? *code++ : 0;
    if (code[0] != 0xff || (code[1] >> 3 & 7) != 4)
        return 0;
    if (code[1] >> 6 == 3)
        return arch_hook_register(sp, (code[1] & 7U) | (rex & 1) << 3);
    uintptr_t slot = segment + arch_hook_operand(sp, rex, code + 1);
    return slot ? *(const uintptr_t *)slot : 0;
}

/* The call with which a function that starts at `code` would reach gcc's enter hook. */
static inline const uint8_t *arch_entry_call(const uint8_t *code)
{
    const uint8_t *last = code + ARCH_STUB_BYTES - 2;
    code = arch_skip_landing_mark(code);
    while (code < last) {
        if (code[0] == 0x41 && code[1] == 0x52) /* push the static chain */
            code += 2;
        else if (*code == 0x90 || *code == 0x2e) /* -fpatchable-function-entry, or an assembler's padding */
            code++;
        else
            return code + (*code == 0x67 || arch_is_dormant_prefix(*code)); /* linkers pad a call with 67 */
    }
    return code;
}

/* link/hooks.s has its relay this far behind __return__, and the relay's call returns this far into it. */
enum { ARCH_RELAY_DISTANCE = 32, ARCH_RELAY_RETURN = 7 };

static inline bool arch_is_relay(const uint8_t *code)
{
    code = arch_skip_landing_mark(code);
    return code[0] == 0xff && code[1] == 0x55 && code[2] == 0x08 && code[3] == 0xc9;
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
