/* What the unwind tables say of machine functions. Even stripped objects have them. */
#ifndef CYGPROF_CODE_UNWIND_H
#define CYGPROF_CODE_UNWIND_H

#include "preload/base/sys.h"

/* The machine function that `address` lies in, or in whose trampolines; empty if that is unknown. */
struct span unwind_function_at(uintptr_t address);

/* The same, or else the next one in that module. */
struct span unwind_function_from(uintptr_t address);

/* Where a machine frame ends, just above its return address: so far above the stack pointer, or the frame
 * pointer. */
struct frame_end {
    uint32_t offset; /* 0 if that is unknown */
    bool is_from_frame_pointer;
    uint16_t saved_offset; /* how far below the end its caller's frame pointer is kept; 0 if that is still in
                              the register */
};

/* For the frame whose callee returns to `return_address`. */
struct frame_end unwind_frame_end(uintptr_t return_address);

/* Whether that frame is known to have nothing to catch or to clean up. */
bool unwind_has_no_handlers(uintptr_t return_address);

/* Reads one of the tables' numbers, and moves past it. */
uint64_t unwind_read_leb128(const uint8_t **at, bool is_signed);

#endif
