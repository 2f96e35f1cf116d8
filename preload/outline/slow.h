/* Keeps the slowest calls of each function, in one pool for the process. Those that were mostly blocked
 * compete apart from the others, so that a function's idle waits cannot push out its stalls. A thread claims
 * one record at a time, and passes over those that others are writing. */
#ifndef CYGPROF_OUTLINE_SLOW_H
#define CYGPROF_OUTLINE_SLOW_H

#include "preload/base/text.h"
#include "preload/outline/outline.h"
#include "preload/recorder/feature.h"

extern INTERNAL const struct feature slow_feature;

/* What the journal cannot know, as it happened in several threads. The functions are called only if it is
 * kept. */
struct slow_request {
    uint64_t blocked_ticks, queued_ticks;
    dump_ref queue;
    void (*outline)(struct recorder *recorder, const struct slow_request *request, struct outline *outline);
    void (*list_tags)(const struct slow_request *request, struct text *list);
};

/* Something that has just ended, and may be kept. */
struct slow_span {
    struct dump_node *node;
    const struct shadow_frame *caller;
    uint64_t start_ticks;
    uint64_t number; /* of a CYGPROF_FRAME; 0 for a call, whose own frame is still above its caller's */
    /* The journal knows only what happened inside calls. For a span that need not lie in one: all that its
     * thread did meanwhile, and the time outside any call. */
    const struct dump_usage *usage;
    uint64_t floor_ticks;
    struct slow_request *request; /* of a CYGPROF_SPAN_BEGIN; else NULL */
};

/* Returns its record, or NULL if it is not among the slowest. */
const struct dump_slow_call *slow_offer(struct recorder *recorder, const struct slow_span *span);

#endif
