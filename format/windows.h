/* When a node's calls ended. Time is counted in *steps* of a quarter of a second from the Unix epoch. A
 * *window* is a power of two of steps, and begins at a multiple of that, so the windows of all processes line
 * up. */
#ifndef CYGPROF_FORMAT_WINDOWS_H
#define CYGPROF_FORMAT_WINDOWS_H

#include "format/dump.h"

enum {
    DUMP_WINDOW_STEP_NS = 250000000,
    DUMP_WINDOWS_MOST = 40,     /* then they widen */
    DUMP_WINDOW_SLOT_SHIFT = 2, /* so many low bits of a histogram's slot are left out */
    DUMP_WINDOW_SLOTS = SLOT_COUNT >> DUMP_WINDOW_SLOT_SHIFT,
    DUMP_WINDOW_CHUNKS = 32,
    DUMP_WINDOW_CHUNK_ENTRIES = 128,
};

/* An entry has a slot in its top bits, and below them a count of calls. One with the slot DUMP_WINDOW_HEADING
 * has instead a step of the window that the next entries are in, or 0 if nobody knows when those ended. */
enum { DUMP_WINDOW_COUNT_BITS = 55, DUMP_WINDOW_HEADING = 511 };

static inline unsigned dump_window_slot(uint64_t entry)
{
    return (unsigned)(entry >> DUMP_WINDOW_COUNT_BITS);
}

static inline uint64_t dump_window_count(uint64_t entry)
{
    return entry & ((UINT64_C(1) << DUMP_WINDOW_COUNT_BITS) - 1);
}

/* A thread's `window` has this many bits for the power of two, and above them a step. */
enum { DUMP_WINDOW_POWER_BITS = 6 };

/* What the node's histogram has beyond these entries ended in its thread's present window, if the node is
 * DUMP_NODE_IN_WINDOWS. */
struct dump_windows {
    struct dump_keyed_annex
        head;            /* the key is an array of DUMP_WINDOW_CHUNKS dump_refs to arrays of entries */
    uint32_t count;      /* of entries */
    uint32_t is_merging; /* they are then not to be read */
};

_Static_assert((int)DUMP_WINDOW_SLOTS <= (int)DUMP_WINDOW_HEADING, "a heading is no slot");

#endif
