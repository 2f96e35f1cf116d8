/* The records of CYGPROF_SAMPLE. They lie in shared extents, in one list from the header's `samples`, and
 * each opens with a dump_annex whose kind is one of those below. The oldest is the dump_sampling.
 *
 * Sites count every sample, each at one address under one node. A site's CPU time is its `periods` times
 * `period_ns`. Stacks are a bounded, random choice of the samples, and tell how the sites were reached. In a
 * pool that was offered more than it has, each stands for an equal part of those. They are used again, so a
 * live copy may catch one half written, or lack a module that it names.
 *
 * The reader shares a site's time out among the callers that its stacks unwind to. If it has no stack, those
 * of the node's other sites in the same machine function are used. */
#ifndef CYGPROF_FORMAT_SAMPLES_H
#define CYGPROF_FORMAT_SAMPLES_H

#include "format/dump.h"

enum dump_sample_kind {
    DUMP_SAMPLE_SAMPLING = 1,
    DUMP_SAMPLE_STACK = 2,
    /* The rest are sites: in the machine frame of the node's call; */
    DUMP_SAMPLE_OWN = 3,
    /* in any other frame; */
    DUMP_SAMPLE_NATIVE = 4,
    /* and with no address: in the library itself, or where there was no room for another address. */
    DUMP_SAMPLE_HOOKS = 5,
    DUMP_SAMPLE_UNPLACED = 6,
};

enum {
    /* Stacks go to a pool by their size, and each pool keeps a uniform choice of those offered to it. */
    DUMP_SAMPLE_POOLS = 5,
    /* A stack in this pool was kept because its call was long, and stands for no other samples. */
    DUMP_SAMPLE_LONG_POOL = DUMP_SAMPLE_POOLS,
    DUMP_SAMPLE_MODULES = 8,
    /* As DWARF numbers them. */
    DUMP_SAMPLE_SP = 7,
    DUMP_SAMPLE_PC = 16,
    DUMP_SAMPLE_REGISTERS = 17,
    /* A function may use this much below the stack pointer. */
    DUMP_SAMPLE_RED_ZONE = 128,
};

struct dump_sampling {
    struct dump_annex head;
    uint32_t clears; /* the control's; all the records are void while they differ */
    uint32_t asked_hz;
    uint64_t period_ns;  /* of CPU time; never less than the kernel's tick */
    int32_t timer_errno; /* why the latest thread that has no timer has none, or 0 */
    uint32_t reserved;
    uint64_t offered[DUMP_SAMPLE_POOLS];
};

struct dump_sample_site {
    struct dump_annex head;
    dump_ref node;
    dump_ref module;  /* 0 if the code is in none */
    uint64_t address; /* as in the module's ELF file */
    uint64_t samples;
    uint64_t periods; /* a sample that comes late counts for all the periods since the last */
};

/* A module that some word of a stack points into. */
struct dump_sample_module {
    uint64_t bias;
    dump_ref module; /* 0 in an unused entry */
    uint32_t end;    /* of that code, as in the ELF file */
};

/* It is followed by `capacity` bytes, then by `serial` again in 64 bits. It is whole if the two are equal and
 * not 0. */
struct dump_sample_stack {
    struct dump_annex head;
    uint32_t serial;
    uint32_t capacity; /* a multiple of 8 */
    uint32_t pool;
    dump_ref site;
    uint32_t tid;
    uint32_t bytes;   /* copied, from the start of the red zone */
    uint64_t ticks;   /* on the process's clock */
    uint64_t call_sp; /* the machine frame of the node's call is the first that reaches above this */
    uint64_t periods;
    uint64_t registers[DUMP_SAMPLE_REGISTERS];
    struct dump_sample_module modules[DUMP_SAMPLE_MODULES];
    uint64_t words[];
};

_Static_assert(sizeof(struct dump_sampling) == 72, "dump layout");
_Static_assert(sizeof(struct dump_sample_site) == 40, "dump layout");
_Static_assert(sizeof(struct dump_sample_stack) == 320, "dump layout");

#endif
