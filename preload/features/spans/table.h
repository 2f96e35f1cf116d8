/* The spans that are open. A `cygprof_span` is a place in this table, and the number of times that place has
 * been taken, so one that has ended can never be mistaken for another.
 *
 * A thread locks a span for some nanoseconds at a time. Another that meets the lock tries for a moment and
 * then does without, so none ever sleeps. */
#ifndef CYGPROF_FEATURES_SPANS_TABLE_H
#define CYGPROF_FEATURES_SPANS_TABLE_H

#include "preload/recorder/tags.h"

enum { SPAN_MOST_PARTS = 6, SPAN_MOST_TAGS = 4 };

/* Some of the work for a span. */
struct span_part {
    dump_ref node;    /* in the tree of the thread that did it */
    dump_ref subject; /* if blocked */
    uint64_t ticks;
    uint32_t cause;   /* enum dump_cause */
    uint32_t entries; /* of the node, if they could be counted; else 0 */
};

/* Its times are on the process's clock. */
struct open_span {
    uint64_t state; /* for table.c */
    struct function *function;
    uint64_t start_ticks;
    uint64_t left_ticks; /* since when no thread has been in it */
    uint64_t queued_ticks;
    uint64_t longest_queued_ticks;
    struct function *taker; /* that took it up after the longest stretch, or NULL */
    uint32_t threads;       /* that are in it */
    uint16_t part_count, tag_count;
    struct span_part parts[SPAN_MOST_PARTS];
    struct {
        struct tag *tag; /* it stays with the place */
        size_t room_bytes;
    } tags[SPAN_MOST_TAGS];
};

/* Returns a new one, locked, with its number in `*span`; NULL if too many are open. `cursor` is the thread's
 * own, and says where to look first. */
struct open_span *table_add_span(uint64_t *span, uint32_t *cursor);

/* Returns NULL if it has ended, is another process's, or stays locked. */
struct open_span *table_lock_span(uint64_t span);

void table_unlock_span(struct open_span *open);
/* Takes it out of the table. */
void table_drop_span(struct open_span *open);

static inline uint32_t table_place_of(uint64_t span)
{
    return (uint32_t)span;
}

#endif
