/* Where a thread's time has lately gone: enough to say what any call that has just ended was made of, though
 * nobody knew at its start that it would be slow.
 *
 * A long gap is noted whole. The rest is sampled, some tens of microseconds apart, by the first exit hook
 * after each instant: no call has ended since then, so the shadow stack still tells what was running. Old
 * marks are thinned out, each standing for more time. All times are on the thread's clock. */
#ifndef CYGPROF_RECORDER_TRAIL_H
#define CYGPROF_RECORDER_TRAIL_H

#include "format/tails.h"
#include "preload/tree/tree.h"

enum { TRAIL_LEVELS = 6, TRAIL_MARKS = 32 };

struct trail_mark {
    uint64_t at_ticks; /* within the time that it was taken from */
    uint64_t ticks;    /* that it stands for */
    dump_ref node;
    union {
        uint32_t calls;   /* if running: the low bits of the node's, at that time */
        dump_ref subject; /* if blocked: a dump_wait_subject, or 0 */
    };
    uint8_t cause; /* enum dump_cause */
    bool is_exact; /* it is one gap, or a part of one */
};

struct trail {
    uint64_t due_ticks; /* the next instant */
    uint64_t period_ticks;
    uint64_t dice;
    struct {
        uint32_t count;       /* of marks ever added */
        uint64_t spare_ticks; /* of those that left the level before, and are in none here yet */
    } levels[TRAIL_LEVELS];
    struct trail_mark marks[TRAIL_LEVELS][TRAIL_MARKS];
};

/* Samples the instants up to `now`, for which no call above `floor` has ended. `running` is the latest. */
void trail_sample(struct trail *trail, const struct tree *tree, const struct shadow_frame *floor,
                  const struct shadow_frame *running, uint64_t now);

/* For a gap that is noted whole, or not at all. */
static inline void trail_skip(struct trail *trail, uint64_t ticks)
{
    trail->due_ticks += ticks;
}

/* Takes a mark of no time too. */
void trail_add(struct trail *trail, struct trail_mark mark);

/* Goes back in time. All zeros is at the newest mark. */
struct trail_cursor {
    unsigned level, taken;
};

/* The next older mark, or NULL once there is none since `since_ticks`. */
const struct trail_mark *trail_next(const struct trail *trail, struct trail_cursor *cursor,
                                    uint64_t since_ticks);

/* Any number below `end`. */
uint64_t trail_random(struct trail *trail, uint32_t end);

#endif
