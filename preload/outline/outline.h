/* What ran over some time, in fixed space: the nodes with the most self time. */
#ifndef CYGPROF_OUTLINE_OUTLINE_H
#define CYGPROF_OUTLINE_OUTLINE_H

#include "format/capture.h"

/* A node with more than one part in this many of the time is sure to be there. */
enum { OUTLINE_ITEMS = 32, OUTLINE_WAITS = 4 };

/* All zeros is empty. */
struct outline {
    uint64_t since_ticks; /* for journal.c */
    struct dump_usage usage;
    struct dump_waited waits[OUTLINE_WAITS]; /* the longest, in no order */
    uint32_t count;
    /* An item's self time, plus the weight of the one whose place it took. So a newcomer that grows in small
     * steps outlasts the others' coming and going. */
    uint64_t weights[OUTLINE_ITEMS];
    struct dump_item items[OUTLINE_ITEMS];
};

void outline_empty(struct outline *outline);
void outline_add(struct outline *outline, const struct dump_item *item);
void outline_add_wait(struct outline *outline, const struct dump_waited *waited);
struct dump_waited outline_longest_wait(const struct outline *outline);
void outline_merge(struct outline *into, const struct outline *from);
/* Moves out the item with the most self time; an unused one if there is none. */
struct dump_item outline_take_largest(struct outline *outline);

#endif
