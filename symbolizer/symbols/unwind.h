/* A sample's registers and stack -> its stack frames, by the binaries' unwind tables. Where a table is
 * missing it stops: a guess at frame pointers could name the wrong caller. */
#ifndef CYGPROF_SYMBOLS_UNWIND_H
#define CYGPROF_SYMBOLS_UNWIND_H

#include "format/samples.h"
#include "symbolizer/symbols/symbols.h"

struct stack_frame {
    struct symbols_module *module; /* or NULL */
    uint64_t address;              /* as in its ELF file: within the instruction that runs, or that calls */
};

/* Appends struct stack_frames, innermost first. `modules` has one for each of the stack's, or NULL. Returns
 * whether the last is the frame of the instrumented call. */
bool unwind_stack(GArray *frames, const struct dump_sample_stack *stack,
                  struct symbols_module *const *modules);

#endif
