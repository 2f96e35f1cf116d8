/* Stack frames -> the names that their callers used, and source lines. All text here is clean and interned,
 * or NULL. */
#ifndef CYGPROF_SYMBOLS_NATIVE_H
#define CYGPROF_SYMBOLS_NATIVE_H

#include "symbolizer/symbols/unwind.h"

/* Stands for the callers that could not be found. */
#define NATIVE_UNKNOWN "..."
#define NATIVE_HOOKS "(cygprof's hooks)"
/* Between the names in a stack. Clean text cannot hold it. */
#define NATIVE_SEPARATOR "\n"

struct native_place {
    const char *module, *file;
    int line; /* if there is a file */
};

/* What ran below an instrumented call. */
struct native {
    const char *stack;        /* outermost first; NULL for the call's own code */
    struct native_place call; /* within the call's own code */
};

struct native_place native_place(const struct stack_frame *frame);

/* `frames` has at least one, innermost first. `is_whole` is what unwind_stack said, and `function` names the
 * instrumented call. */
struct native native_describe(const GArray *frames, bool is_whole, const char *function);

#endif
