/* What one call was made of, and the sum of that over a band's calls. */
#ifndef CYGPROF_OUTLINE_PARTS_H
#define CYGPROF_OUTLINE_PARTS_H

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
    bool is_whole; /* what they leave of `ticks` is usual */
    uint32_t count;
    struct part all[PARTS_MOST];
};

/* For the call of `node` that has lasted until the thread's last hook. */
void parts_since(struct parts *parts, const struct recorder *recorder, dump_ref node, uint64_t start_ticks);

/* About how often its node was called; 0 if the marks do not tell. */
uint64_t part_entries(const struct part *part);

/* Of several parts for which there is no room, the lightest goes. Running time can pass to a caller, and a
 * wait cannot, so that is the last to go. */
static inline uint64_t part_weight(enum dump_cause cause, uint64_t ticks)
{
    return cause == DUMP_CAUSE_RUNNING ? ticks : 16 * ticks;
}

/* The call stands for `calls` of them. */
void parts_add_to_band(const struct parts *parts, const struct tree *tree, struct dump_tail_band *band,
                       uint64_t calls);

#endif
