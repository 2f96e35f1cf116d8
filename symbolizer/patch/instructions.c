#include "symbolizer/patch/instructions.h"

#include <Zydis/Zydis.h>

/* In an instruction's own numbers. */
enum { RBX = 3, RSP = 4, RBP = 5, R12 = 12, REGISTER_MODE = 3, HAS_SIB = 4, NO_BASE = 5 };

/* CF, PF, ZF, SF and OF, in one byte. */
static uint8_t packed_flags(uint32_t flags)
{
    uint32_t kept = ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF;
    return (uint8_t)((flags & kept) | (flags & ZYDIS_CPUFLAG_OF ? 2 : 0));
}

static bool has_memory_operand(const ZydisDecodedInstruction *from)
{
    return from->attributes & ZYDIS_ATTRIB_HAS_MODRM && from->raw.modrm.mod != REGISTER_MODE;
}

/* The register of the operand that may be in memory, or its base; -1 if it has none. */
static int base_of(const ZydisDecodedInstruction *from)
{
    bool is_memory = has_memory_operand(from);
    int base = is_memory && from->raw.modrm.rm == HAS_SIB ? from->raw.sib.base : from->raw.modrm.rm;
    if (!(from->attributes & ZYDIS_ATTRIB_HAS_MODRM) ||
        (is_memory && !from->raw.modrm.mod && base == NO_BASE))
        return -1;
    return base | (from->raw.rex.B || (from->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX && !from->raw.vex.B))
                      << 3;
}

static bool is_saved(int number)
{
    return number == RBX || number == RBP || number >= R12;
}

static enum flow flow_of_jump(const ZydisDecodedInstruction *from, struct instruction *to)
{
    if (from->raw.imm[0].is_relative)
        return FLOW_JUMP;
    int index = from->attributes & ZYDIS_ATTRIB_HAS_SIB ? from->raw.sib.index | from->raw.rex.X << 3 : -1;
    to->traits |= (from->attributes & ZYDIS_ATTRIB_HAS_NOTRACK ? IS_UNTRACKED : 0) |
                  (is_saved(base_of(from)) || is_saved(index) ? NEEDS_FRAME : 0);
    return FLOW_COMPUTED_JUMP;
}

static enum flow flow_of(const ZydisDecodedInstruction *from, struct instruction *to)
{
    if (from->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
        return FLOW_UNKNOWN;
    switch (from->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
        return FLOW_NOTHING;
    case ZYDIS_MNEMONIC_CALL:
        return FLOW_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return flow_of_jump(from, to);
    case ZYDIS_MNEMONIC_RET:
        return from->raw.imm[0].size ? FLOW_UNKNOWN : FLOW_RETURN;
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return FLOW_TRAP;
    default:
        break;
    }
    if (!from->raw.imm[0].is_relative)
        return from->meta.category == ZYDIS_CATEGORY_RET ? FLOW_UNKNOWN : FLOW_ON;
    /* `loop`, `jrcxz` and `xbegin` have no opposite. */
    to->traits |= from->opcode >> 4 == 7 || from->opcode >> 4 == 8 ? 0 : IS_PINNED;
    to->condition = from->opcode & 0xf;
    return FLOW_BRANCH;
}

static unsigned stack_traits(const ZydisDecodedInstruction *from)
{
    bool is_memory = has_memory_operand(from), names_stack = base_of(from) == RSP;
    bool has_stack_register =
        from->attributes & ZYDIS_ATTRIB_HAS_MODRM && from->raw.modrm.reg == RSP && !from->raw.rex.R;
    switch (from->mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
        return GROWS_STACK;
    case ZYDIS_MNEMONIC_SUB:
        return names_stack && !is_memory && from->raw.imm[0].value.s > 0 ? GROWS_STACK : 0;
    case ZYDIS_MNEMONIC_LEA:
        return !has_stack_register        ? 0
               : !names_stack             ? SETS_STACK
               : from->raw.disp.value < 0 ? GROWS_STACK
                                          : 0;
    case ZYDIS_MNEMONIC_XCHG:
        return has_stack_register || (names_stack && !is_memory) ? SETS_STACK : 0;
    case ZYDIS_MNEMONIC_MOV:
        /* Compilers keep the stack pointer in a saved register around an array of any length. */
        if (from->opcode == 0x89 && names_stack && !is_memory)
            return is_saved(from->raw.modrm.reg | from->raw.rex.R << 3) ? 0 : SETS_STACK;
        return from->opcode == 0x8b && has_stack_register ? SETS_STACK : 0;
    default:
        return 0;
    }
}

static void read_operand(const ZydisDecodedInstruction *from, struct instruction *to, bool is_fixed)
{
    bool is_memory = has_memory_operand(from), is_lea = from->mnemonic == ZYDIS_MNEMONIC_LEA;
    if (from->raw.imm[0].is_relative) {
        to->address_used = instruction_end(to) + (uint32_t)from->raw.imm[0].value.s;
    } else if (is_memory && !from->raw.modrm.mod && from->raw.modrm.rm == NO_BASE) {
        to->address_used = instruction_end(to) + (uint32_t)from->raw.disp.value;
        to->field = from->raw.disp.offset;
        to->traits |=
            IS_RELATIVE | (is_lea ? TAKES_ADDRESS : 0) | (from->address_width != 64 ? IS_PINNED : 0);
    } else if (is_fixed && from->raw.imm[0].size >= 32 && from->raw.imm[0].value.u <= UINT32_MAX) {
        to->address_used = (uint32_t)from->raw.imm[0].value.u;
        to->traits |= TAKES_ADDRESS;
    } else if (is_fixed && is_memory && from->raw.disp.size == 32) {
        to->address_used = (uint32_t)from->raw.disp.value;
        to->traits |= is_lea ? TAKES_ADDRESS : 0;
    }
    if (is_memory && base_of(from) == RSP && from->raw.disp.value < 0)
        to->traits |= USES_RED_ZONE;
    if ((is_memory && !is_lea && base_of(from) != RSP && !(to->traits & IS_RELATIVE)) ||
        from->mnemonic == ZYDIS_MNEMONIC_DIV || from->mnemonic == ZYDIS_MNEMONIC_IDIV)
        to->traits |= MAY_FAULT;
}

static void describe(const ZydisDecodedInstruction *from, struct instruction *to, bool is_fixed)
{
    to->bytes = from->length;
    to->flow = (uint8_t)flow_of(from, to);
    if (to->flow == FLOW_NOTHING)
        return;
    read_operand(from, to, is_fixed);
    to->traits |= stack_traits(from);
    /* The kernel and libc go by where a system call is made, and the processor by where an endbr64 is. */
    if (to->flow == FLOW_CALL || to->flow >= FLOW_TRAP || from->mnemonic == ZYDIS_MNEMONIC_ENDBR64 ||
        from->meta.category == ZYDIS_CATEGORY_SYSCALL || from->meta.category == ZYDIS_CATEGORY_INTERRUPT)
        to->traits |= IS_PINNED;
    if (from->mnemonic == ZYDIS_MNEMONIC_ADD && (from->opcode == 1 || from->opcode == 3) && from->raw.rex.W &&
        !has_memory_operand(from))
        to->traits |= ADDS_REGISTERS;
    if (!has_memory_operand(from) && base_of(from) != RSP &&
        (from->opcode == 0x89
             ? from->mnemonic == ZYDIS_MNEMONIC_MOV
             : from->mnemonic == ZYDIS_MNEMONIC_XOR && from->opcode == 0x31 &&
                   from->raw.modrm.reg == from->raw.modrm.rm && from->raw.rex.R == from->raw.rex.B))
        to->traits |= IS_REPEATABLE;
    const ZydisAccessedFlags *flags = from->cpu_flags;
    to->flags_read = flags && from->mnemonic != ZYDIS_MNEMONIC_PUSHFQ ? packed_flags(flags->tested) : 0;
    to->flags_written =
        flags ? packed_flags(flags->modified | flags->set_0 | flags->set_1 | flags->undefined) : 0;
}

void instructions_decode(struct target *target, GArray *instructions, const struct section *section,
                         uint32_t low, uint32_t high)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    while (low < high) {
        ZydisDecodedInstruction decoded;
        struct instruction instruction = {
            .address = low, .bytes = 1, .flow = FLOW_UNKNOWN, .traits = IS_PINNED};
        if (ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(
                &decoder, NULL, section->data + (low - section->address), high - low, &decoded))) {
            instruction.traits = 0;
            describe(&decoded, &instruction, target->is_fixed);
            if (target->is_fixed && decoded.raw.imm[0].size >= 32 && !decoded.raw.imm[0].is_relative)
                target_mark(target, decoded.raw.imm[0].value.u, MARK_REACHED | MARK_TAKEN);
        }
        g_array_append_val(instructions, instruction);
        low += instruction.bytes;
    }
}
