/* What a node's slowest calls were made of. They are kept apart by octave of duration, in *bands*, so that a
 * reader can weigh each by the histogram, from wherever the p99 of all threads turns out to lie. That is why
 * tails add up over threads and processes, and can be subtracted. */
#ifndef CYGPROF_FORMAT_TAILS_H
#define CYGPROF_FORMAT_TAILS_H

#include "format/dump.h"

enum dump_cause { DUMP_CAUSE_RUNNING, DUMP_CAUSE_BLOCKED, DUMP_CAUSE_PREEMPTED, DUMP_CAUSE_FAULTS };

enum { DUMP_TAIL_PARTS = 12 };

/* Running time is that of the node and of all beneath it that has no part of its own. All figures are scaled
 * up to the band's `calls`. */
struct dump_tail_part {
    dump_ref node;
    uint32_t cause; /* enum dump_cause */
    uint64_t ticks;
    uint64_t main_calls; /* in which it took the most beyond its usual time */
    union {
        struct {              /* if running */
            uint64_t counted; /* the band's calls in which it took a quarter, and could be counted */
            uint64_t entries; /* of the node, in those */
        };
        struct {                 /* if blocked, in one function of libc */
            uint64_t subject;    /* the dump_wait_subject that has most of `ticks`, if any has; or 0 */
            uint64_t lead_ticks; /* by at least so much */
        };
    };
};

struct dump_tail_band {
    struct dump_keyed_annex head; /* the key is the octave: its calls took from 2 to this power of ticks */
    uint64_t seen;                /* only for the writer */
    uint64_t examined;            /* a random choice of those */
    uint64_t calls;               /* that they stand for */
    uint64_t ticks;
    uint64_t part_count;
    struct dump_tail_part parts[DUMP_TAIL_PARTS];
};

_Static_assert(sizeof(struct dump_tail_band) == 536, "dump layout");

#endif
