/* Follows an exception into the inlined calls of the machine frame where it lands.
 *
 * gcc calls the exit hook of each call that an exception leaves. clang calls none, and its inlined calls all
 * have one stack pointer. But the enter hooks are calls that may throw, so the function's
 * exception table says which `try` blocks are around each inlined call: those inside the one that catches are
 * over. */
#ifndef CYGPROF_STACK_LANDING_H
#define CYGPROF_STACK_LANDING_H

#include "preload/recorder/recorder.h"

struct landing {
    uintptr_t sp;
    uintptr_t function; /* the start of the code that `table` describes */
    const uint8_t *table;
    uintptr_t throw_site;
    int64_t selector; /* the catch clause that matched, or 0 if only cleanups run here */
};

void landing_follow(struct recorder *recorder, uintptr_t from_sp, const struct landing *landing);
/* The cleanups are done, and a catch clause starts in the machine frame at `sp`. */
void landing_catch(struct recorder *recorder, uintptr_t sp);

#endif
