/* Knows what has run inside each open call, at no cost to the hooks' usual path.
 *
 * The tree already counts everything. Now and then the journal walks the nodes that have changed, and notes
 * by how much. A long gap is noted as it ends. Each note goes to the outline of the innermost open call that
 * surely holds it, and a call's outline is that one and all later ones. So a call that makes a million others
 * takes no more space than any, and lacks only what it did before the first walk that began inside it.
 *
 * A walk goes in slices, between which the program runs on. It stays right because of one rule: whatever
 * changed before the last whole walk began has been noted. All times are on the thread's clock. */
#ifndef CYGPROF_OUTLINE_JOURNAL_H
#define CYGPROF_OUTLINE_JOURNAL_H

#include "preload/outline/outline.h"
#include "preload/recorder/feature.h"

extern INTERNAL const struct feature journal_feature;

/* Notes what the call that has just ended in `top` has done, if that would add much to its outline. */
void journal_complete(struct recorder *recorder, const struct shadow_frame *top);

/* A span that is no call, but needs an outline as calls do, ends now after `ticks`; UINT64_MAX if it is the
 * first. Notes what has run so far, if that costs little beside it. */
void journal_end_span(struct recorder *recorder, uint64_t ticks);

/* Such a span begins now. `number` is below DUMP_FRAME_NAMES. */
void journal_begin_span(struct recorder *recorder, size_t number);

/* These are for the call or span that began at `start_ticks` and has lasted until now. The outline is the
 * caller's to use up until the next is asked for; it is NULL if there is no memory. */
struct dump_usage journal_usage(const struct recorder *recorder, uint64_t start_ticks);
struct outline *journal_outline(struct recorder *recorder, uint64_t start_ticks);
void journal_forget(struct recorder *recorder, uint64_t start_ticks);

#endif
