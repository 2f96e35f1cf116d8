/* A plan: how to patch some functions of one module. `cygprof plan` writes it, and the library maps it near
 * the module and applies it. It is an ELF file of one segment, so that unwinders, debuggers and perf can read
 * its unwind table and its symbols. Only the library of the same build reads it, so it has no versions.
 *
 * Each *site* is some instructions at a function's entry or at an exit, whose first five bytes become a jump
 * to a *trampoline*. That calls a hook, runs those instructions, and jumps back. No call is moved.
 *
 * An offset is from the plan's start, and an address is as in the module's file. */
#ifndef CYGPROF_FORMAT_PLAN_H
#define CYGPROF_FORMAT_PLAN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PLAN_MAGIC "cygplan"

/* These go by the address that they return to, so a tail call that may lead to one has to stay a jump. */
#define PLAN_CALLER_SENSITIVE "dlopen", "dlmopen", "dlsym", "dlvsym", "backtrace"

enum { PLAN_SEGMENTS = 2, PLAN_HEADER_OFFSET = 256, PLAN_JUMP_BYTES = 5, PLAN_HOOK_BYTES = 6 };

struct plan_list {
    uint32_t offset, count;
};

struct plan_header {
    char magic[8];
    uint64_t enter, leave; /* the hooks, which the library fills in */
    uint32_t bytes;        /* of the file */
    uint32_t note;         /* the offset of a text: which functions were refused. It may be empty */
    struct plan_list functions, sites;
    struct plan_list hooks; /* the offsets of their calls */
    /* The offsets of 32-bit numbers, to which the module's bias is added and the plan's address subtracted.
     */
    struct plan_list fixups;
    struct plan_list
        sensitive; /* the addresses of the functions that may end by a jump to PLAN_CALLER_SENSITIVE */
    struct plan_list symbols; /* Elf64_Sym */
};

/* They are in order of both address and code. One more than their count ends the last. */
struct plan_function {
    uint32_t address;
    uint32_t code;                   /* the offset of its trampolines */
    uint32_t first_site, first_hook; /* each is that of its entry */
};

struct plan_site {
    uint32_t address;
    uint32_t trampoline;
    uint32_t bytes, hash; /* of the instructions that were planned for */
    uint8_t opcode;       /* a jump's; or a call's, if the site is a call that is redirected */
    bool has_island;      /* it gets only a short jump, over this distance, and the jump itself goes there */
    int8_t island;
};

static inline uint32_t plan_hash(uint32_t hash, const uint8_t *bytes, size_t count)
{
    while (count--)
        hash = (hash ^ *bytes++) * 16777619U + 1;
    return hash;
}

#endif
