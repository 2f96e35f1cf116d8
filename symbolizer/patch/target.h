/* A program or library that is to be patched, as its file has it: its code, its unwind table and its data.
 * Addresses are as in the file, which is not trusted. */
#ifndef CYGPROF_PATCH_TARGET_H
#define CYGPROF_PATCH_TARGET_H

#include <elfutils/libdw.h>
#include <gelf.h>

#include "symbolizer/base/arrays.h"
#include "symbolizer/base/files.h"

/* What is known of one byte of code. */
enum mark {
    MARK_INSTRUCTION = 1, /* one begins here */
    MARK_REACHED = 2,     /* other than from the instruction before, or by a jump within its fragment */
    MARK_CALLED = 4,
    MARK_TAKEN = 8,    /* its address is, so anything may reach it */
    MARK_GUARDED = 16, /* an exception from here has a handler */
    MARK_LINKAGE = 32, /* it is in the PLT */
    MARK_LABEL = 64,   /* its own fragment jumps here */
};

struct section {
    uint32_t address, bytes;
    const uint8_t *data;
    bool is_code, is_writable;
};

/* The code of one entry of the unwind table: a function, or a part that the compiler has split from one. */
struct fragment {
    uint32_t low, high;
    bool is_obscure; /* its tables could not be read */

    /* See survey.h. */
    uint32_t first, end; /* its instructions */
    GPtrArray *symbols;  /* or NULL */
    struct fragment *jumper, *head, *next_part;
    bool has_many_jumpers, jumps_into_other, is_entry, may_go_to_loader;
    bool is_doubtful; /* it has no name and no call, so it may be a part though it looks like a function */
    unsigned refusal; /* enum refusal */
};

/* A place in the GOT that the loader binds by name. */
struct slot {
    const char *name;
    uint64_t own_address; /* if the target itself has that symbol; else 0 */
};

enum { SAVED_REGISTERS = 6 };

/* In DWARF's numbers. */
enum { DWARF_STACK_POINTER = 7, DWARF_RETURN_ADDRESS = 16 };
extern const uint8_t SAVED_REGISTER_NUMBERS[SAVED_REGISTERS];

/* Where a frame ends, and how many words below that each register is saved; 0 if it is not. */
struct frame_rule {
    uint32_t base, offset;
    uint32_t saved_words[SAVED_REGISTERS];
};

struct target {
    file_fd fd;
    Elf *elf;
    Dwarf_CFI *cfi;
    bool is_fixed; /* it is always at the same address */
    bool is_go;
    GArray *sections;
    GArray *fragments;  /* in order */
    GHashTable *slots;  /* by their addresses */
    uint32_t low, high; /* of all its code */
    uint8_t *marks;
    struct {
        uint64_t low, high;
    } sequences; /* the descriptions of its restartable sequences */
    struct {
        uint32_t low, high;
        bool is_plain;
        struct frame_rule rule;
    } last_row;
};

/* Marks the addresses that its data and its exception tables hold. */
struct target *target_open(const char *path, GError **error);
void target_free(struct target *target);

/* Returns NULL unless one section has `bytes` from there. */
const uint8_t *target_bytes(const struct target *target, uint64_t address, size_t bytes);
struct fragment *target_fragment_at(const struct target *target, uint64_t address);

/* The slot at an address, or that the entry of the PLT there jumps through; or NULL. */
const struct slot *target_slot_at(const struct target *target, uint32_t address);

/* Returns false if the table has none there, or one that a frame_rule cannot hold. */
bool target_rule_at(struct target *target, uint32_t address, struct frame_rule *rule);
/* Whether the stack's top is the return address there. */
bool target_is_frameless_at(struct target *target, uint32_t address);

static inline bool target_has(const struct target *target, uint64_t address, unsigned marks)
{
    return address >= target->low && address < target->high && target->marks[address - target->low] & marks;
}

static inline void target_mark(struct target *target, uint64_t address, unsigned marks)
{
    if (address >= target->low && address < target->high)
        target->marks[address - target->low] |= marks;
}

/* Reads the unwind table into `fragments`. */
void target_read_fragments(struct target *target, Elf_Scn *section);

#endif
