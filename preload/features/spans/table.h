/* The spans that are open. A `cygprof_span` is a place in this table, and the number of times that place has
 * been taken, so one that has ended can never be mistaken for another.
 *
 * A thread locks a span to add its work or a tag, and may be preempted meanwhile. Another that meets the lock
 * tries for some microseconds and then does without, so none ever sleeps. That can cost a span its parts or
 * its tags, but never its duration: entering, leaving and ending all work while it is locked. */
#ifndef CYGPROF_FEATURES_SPANS_TABLE_H
#define CYGPROF_FEATURES_SPANS_TABLE_H

#include "preload/recorder/tags.h"

enum { SPAN_MOST_PARTS = 10, SPAN_MOST_HOSTS = 4, SPAN_MOST_TAGS = 4 };

/* Some of the work for a span. */
struct span_part {
    dump_ref node;    /* in the tree of the thread that did it */
    dump_ref subject; /* if blocked */
    uint64_t ticks;
    uint32_t cause;   /* enum dump_cause */
    uint32_t entries; /* of the node, if they could be counted; else 0 */
};

/* A function in which threads have entered a span. */
struct span_host {
    dump_ref function; /* 0 for none that is timed */
    uint32_t scopes;
};

/* Its times are on the process's clock. */
struct open_span {
    uint64_t state; /* for table.c */
    struct function *function;
    uint64_t start_ticks;
    struct queueing {
        uint64_t since_ticks; /* when a thread last left it */
        uint64_t ticks, longest_ticks;
        struct function *taker; /* that took it up after the longest stretch, or NULL */
    } queueing;
    uint8_t part_count, host_count, tag_count;
    bool lacks_parts;
    struct span_part parts[SPAN_MOST_PARTS];
    struct span_host hosts[SPAN_MOST_HOSTS];
    struct {
        struct tag *tag; /* it stays with the place */
        size_t room_bytes;
    } tags[SPAN_MOST_TAGS];
};

/* Returns a new one, locked, with its number in `*span`; NULL if too many are open. `cursor` is the thread's
 * own, and says where to look first. */
struct open_span *table_add_span(uint64_t *span, uint32_t *cursor);

/* The place of one that has ended is then free. Takes a spare too. */
static inline void table_unlock_span(struct open_span *open)
{
    __atomic_store_n((uint8_t *)&open->state, 0, __ATOMIC_RELEASE);
}

/* These take any number, and do nothing for a span that has ended or is another process's. */

/* Returns NULL too if it stays locked, and then sets `*is_busy`. If it `is_leaving`, the thread has left
 * either way. */
struct open_span *table_lock_span(uint64_t span, bool is_leaving, bool *is_busy);

/* Returns its function, or NULL. If no other thread is in it, `*taken_up` is the span, locked. */
struct function *table_enter_span(uint64_t span, struct open_span **taken_up);

/* Returns it locked, or NULL. If another thread keeps it locked, that is `spare`, with no parts or tags. */
struct open_span *table_end_span(uint64_t span, struct open_span *spare);
bool table_span_has_threads(const struct open_span *ended);

static inline uint32_t table_place_of(uint64_t span)
{
    return (uint32_t)span;
}

#endif
