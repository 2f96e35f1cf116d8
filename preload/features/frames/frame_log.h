/* One thread's frames of one name, in order, in fixed space: the latest in a ring, and of those that have
 * left it, the longest of each stretch. The stretches double as the space runs out. */
#ifndef CYGPROF_FRAMES_FRAME_LOG_H
#define CYGPROF_FRAMES_FRAME_LOG_H

#include "format/frames.h"
#include "preload/base/sys.h"

/* The frame that began last, or NULL. It has no number until it ends. */
struct dump_frame *frame_log_latest(struct dump_frames *log);
void frame_log_begin(struct dump_frames *log, uint64_t start_ticks, uint32_t tid);
/* The frame that was under way at `ticks`, or NULL if the ring does not have it. */
struct dump_frame *frame_log_frame_at(struct dump_frames *log, uint64_t ticks);

/* Copies a frame that has a slow call's record. `records` has, for each earlier copy, the record that it was
 * made for: one that is used again frees its copy. */
void frame_log_keep(struct dump_frames *log, const struct dump_frame *frame, const void *record,
                    const void *records[DUMP_FRAMES_KEPT]);
/* Brings that copy up to date, if there is one. */
void frame_log_keep_again(struct dump_frames *log, const struct dump_frame *frame);

#endif
