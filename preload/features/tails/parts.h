/* What one call was made of, and the sum of that over a band's calls. */
#ifndef CYGPROF_FEATURES_TAILS_PARTS_H
#define CYGPROF_FEATURES_TAILS_PARTS_H

#include "preload/recorder/recorder.h"

enum { PARTS_MOST = 48 };

struct part {
    struct trail_mark mark; /* the newest, with the ticks of all */
    uint32_t marks;
    uint32_t oldest_calls;
    bool is_lifted; /* it has time of its callees too */
};

struct parts {
    dump_ref node;
    uint64_t ticks;
    uint32_t count;
    struct part all[PARTS_MOST];
};

/* For the call that has just ended in `frame`. */
void parts_of_call(struct parts *parts, const struct recorder *recorder, const struct shadow_frame *frame);

/* The call stands for `calls` of them. */
void parts_add_to_band(const struct parts *parts, const struct tree *tree, struct dump_tail_band *band,
                       uint64_t calls);

#endif
