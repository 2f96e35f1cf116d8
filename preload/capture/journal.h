/* Knows what has run inside each open call, at no cost to the hooks' usual path.
 *
 * The tree already counts everything. Now and then the journal closes a window: it walks the nodes that have
 * changed, and notes by how much. A long gap is noted as it ends. Each note goes to the outline of the
 * innermost open call that surely holds it, and a call's outline is that one and all later ones. So a call
 * that makes a million others takes no more space than any, and lacks only the part of the window in which it
 * began. */
#ifndef CYGPROF_CAPTURE_JOURNAL_H
#define CYGPROF_CAPTURE_JOURNAL_H

#include "preload/capture/outline.h"
#include "preload/stats/tree.h"

enum { JOURNAL_OUTLINES = 16, JOURNAL_MARKS = DUMP_FRAME_NAMES };

struct recorder;

/* All times are on the thread's clock. */
struct journal {
    uint64_t window_ticks; /* when the window opened */
    uint64_t due_ticks;    /* when it is to close */
    uint64_t length_ticks;
    uint64_t
        marks[JOURNAL_MARKS]; /* starts of spans that are no calls, but need outlines as calls do; or 0 */
    uint32_t count;
    struct outline *outlines[JOURNAL_OUTLINES]; /* by since_ticks; then spare ones, and NULLs */
};

/* `top` is the innermost open call, or the one that has just ended. */
void journal_close_window(struct recorder *recorder, const struct frame *top);
/* The same, if that would add much to the outline of `top`. */
void journal_complete(struct recorder *recorder, const struct frame *top);
/* `running` has just had a long gap. */
void journal_add_gap(struct recorder *recorder, const struct frame *running, uint64_t ticks,
                     const struct dump_usage *usage);

/* These are for the span that began at `start_ticks` and has lasted until now. */
struct dump_usage journal_usage(const struct journal *journal, uint64_t start_ticks);
void journal_outline(const struct journal *journal, uint64_t start_ticks, struct outline *outline);
void journal_forget(struct journal *journal, uint64_t start_ticks);

void journal_release(struct journal *journal);

#endif
