/* A binary's machine code, for samples: which function an address is in, and what a call instruction calls.
 * All addresses are as in the ELF file, and all names are the binary's, still mangled. */
#ifndef CYGPROF_SYMBOLS_CODE_H
#define CYGPROF_SYMBOLS_CODE_H

#include <elfutils/libdwfl.h>
#include <stdbool.h>

struct code;

struct code_function {
    uint64_t start, end; /* both 0 if no function is known there */
    const char *name;    /* or NULL */
    /* An ifunc such as memcpy, or one of the variants that it chooses among, which go by its name. */
    bool is_indirect;
};

/* The table in .eh_frame_hdr, which has a pair of 32-bit offsets from `base` for each function. */
struct code_unwind_table {
    uint64_t base, start;
    uint32_t count;
};

/* `module` must outlive the result. */
struct code *code_new(Dwfl_Module *module);
void code_free(struct code *code);

/* Returns false if the file has nothing at `address`. What lies past the end of a segment reads as zeros. */
bool code_read(const struct code *code, uint64_t address, void *bytes, size_t count);
struct code_unwind_table code_unwind_table(const struct code *code);

/* In a stub of the PLT, the name is that of the function to which it leads. */
struct code_function code_function_at(const struct code *code, uint64_t address);
/* Among the dynamic symbols. Returns NULL if the binary does not define it. */
const struct code_function *code_export(const struct code *code, const char *name);
/* What the instruction before `return_address` calls; NULL if it calls through a variable. */
const char *code_called(const struct code *code, uint64_t return_address);

#define CODE_VDSO_NAME "linux-vdso.so.1"

/* A path by which this process's own vDSO can be opened, or NULL. No file has the kernel's. */
const char *code_own_vdso(void);

#endif
