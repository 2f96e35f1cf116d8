/* CYGPROF_FRAME. A frame runs from one mark to the thread's next of that name. A mark may stand anywhere, so
 * frames are not on the shadow stack. One that a stop, a clear or a fork cuts through is left out. */
#ifndef CYGPROF_FEATURES_FRAMES_H
#define CYGPROF_FEATURES_FRAMES_H

#include "format/notes.h"
#include "preload/recorder/feature.h"

extern INTERNAL const struct feature frames_feature;

void frames_mark(const struct cygprof_site_ *site);

/* How many marks this thread has passed, of any name. */
uint64_t frames_marks_passed(void);

struct gpu_result {
    uint64_t issued_ticks; /* on the process's clock */
    uint64_t self_ticks;
    dump_ref function;
    uint64_t function_ticks; /* the self time of its zones so far between the same two marks */
};

/* A GPU zone begins. The frames under way have no GPU time until it has its result. */
void frames_expect_gpu(const struct recorder *recorder);
void frames_add_gpu(struct recorder *recorder, const struct gpu_result *result);

#endif
