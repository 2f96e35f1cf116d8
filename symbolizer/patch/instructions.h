/* Of each instruction, what patching needs to know. Only this uses Zydis. */
#ifndef CYGPROF_PATCH_INSTRUCTIONS_H
#define CYGPROF_PATCH_INSTRUCTIONS_H

#include "symbolizer/patch/target.h"

/* The order matters: first those that go on, and last those that are not moved. */
enum flow {
    FLOW_ON,      /* to the next instruction */
    FLOW_NOTHING, /* the same, and it does nothing else */
    FLOW_CALL,
    FLOW_BRANCH, /* a jump on a condition */
    FLOW_JUMP,
    FLOW_COMPUTED_JUMP,
    FLOW_RETURN,
    FLOW_TRAP,
    FLOW_UNKNOWN, /* it is no instruction, or one that compilers do not write */
};

enum trait {
    IS_PINNED = 1 << 0, /* it cannot be moved */
    MAY_FAULT = 1 << 1,
    IS_RELATIVE = 1 << 2,   /* its operand in memory is at `address_used`, and its `field` says so */
    TAKES_ADDRESS = 1 << 3, /* of `address_used` */
    USES_RED_ZONE = 1 << 4,
    GROWS_STACK = 1 << 5,
    SETS_STACK = 1 << 6,
    ADDS_REGISTERS = 1 << 7, /* as before the jump of a switch */
    IS_UNTRACKED = 1 << 8,   /* a jump that compilers mark so only for a switch */
    NEEDS_FRAME = 1 << 9,    /* a jump through a register that a tail call would have restored */
    IS_REPEATABLE = 1 << 10, /* it copies a register to another, or clears one */
    /* The rest are for the plan. */
    IS_EXIT = 1 << 11,
    IS_MOVED = 1 << 12,
    IS_ABSORBED = 1 << 13,   /* it is a label, and the jumps to it are moved too, and go to its copy */
    HAS_ISLAND = 1 << 14,    /* it begins a site of under five bytes, which gets a short jump to one */
    IS_REDIRECTED = 1 << 15, /* a call at the function's entry, which goes to the enter hook first */
};

_Static_assert(IS_REDIRECTED <= UINT16_MAX, "the traits fit");

struct instruction {
    uint32_t address;
    uint32_t address_used; /* where it jumps to, or the address in its operand; or 0 */
    uint16_t traits;
    uint8_t bytes;
    int8_t island;     /* with HAS_ISLAND: the distance of its short jump */
    uint8_t flow;      /* enum flow */
    uint8_t field;     /* where its displacement begins */
    uint8_t condition; /* of a branch */
    uint8_t flags_read, flags_written;
};

/* Adds the instructions from `low` to `high`, which lie in `section`. An instruction may have an address as a
 * constant besides the one that it uses, so this marks those. */
void instructions_decode(struct target *target, GArray *instructions, const struct section *section,
                         uint32_t low, uint32_t high);

static inline uint32_t instruction_end(const struct instruction *instruction)
{
    return instruction->address + instruction->bytes;
}

static inline bool instruction_jumps_directly(const struct instruction *instruction)
{
    return instruction->flow == FLOW_BRANCH || instruction->flow == FLOW_JUMP;
}

static inline bool instruction_is_padding(const struct instruction *instruction)
{
    return instruction->flow == FLOW_NOTHING || (instruction->flow == FLOW_TRAP && instruction->bytes == 1);
}

static inline bool instruction_goes_on(const struct instruction *instruction)
{
    return instruction->flow <= FLOW_BRANCH;
}

#endif
