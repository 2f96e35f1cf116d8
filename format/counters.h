/* The records of CYGPROF_COUNTER. Each tree's writer has its own for each name, so that none waits for
 * another. They lie in shared extents, so a live copy may be off by the values in flight. */
#ifndef CYGPROF_FORMAT_COUNTERS_H
#define CYGPROF_FORMAT_COUNTERS_H

#include "format/dump.h"

enum {
    DUMP_COUNTER_RECENT = 64,
    /* NaN, and values of 2 to this power or more either side of 0, are only counted. So no sum overflows. */
    DUMP_COUNTER_RANGE_BITS = 256,
};

/* Values that followed each other. Ticks are on the process's clock. */
struct dump_values {
    uint64_t first_ticks;
    uint64_t last_ticks;
    uint64_t count; /* the rest means nothing while this is 0 */
    double sum;
    double min;
    double max;
};

struct dump_value {
    uint64_t ticks;
    double value;
};

/* It is followed by room for `capacity` stretches of history. */
struct dump_counter {
    dump_ref older;
    dump_ref function;
    uint32_t clears; /* the control's; the record is void while they differ */
    uint32_t reserved_word;
    struct dump_values all;

    uint64_t ignored;
    uint32_t capacity;
    uint32_t length;
    uint64_t width_ticks; /* only for the writer: how long a stretch goes on; 0 until they first run out */
    uint8_t reserved[40];

    struct dump_value recent[DUMP_COUNTER_RECENT]; /* a ring: the next goes to all.count */
    /* In order of time. While they are being thinned, one may begin before an earlier one has ended: it is
     * then to be skipped. */
    struct dump_values history[];
};

_Static_assert(sizeof(struct dump_values) == 48, "dump layout");
_Static_assert(sizeof(struct dump_counter) == 1152, "dump layout");

#endif
