/* The functions that include/cygprof.h calls. */

#include "preload/features/commands/commands.h"
#include "preload/features/counters/counters.h"
#include "preload/features/frames/frames.h"
#include "preload/features/frames/gpu.h"
#include "preload/features/spans/adoption.h"
#include "preload/features/spans/spans.h"
#include "preload/features/zones/zones.h"

const struct cygprof_library_ library_table = {
    .bytes = sizeof library_table,
    .enter = (void (*)(const void *, void *))hooks_enter,
    .leave = (void (*)(const void *, void *))hooks_exit,
    .current = adoption_current,
    .start = commands_start,
    .stop = commands_stop,
    .clear = commands_clear,
    .snapshot = commands_snapshot,
    .counter = counters_add,
    .frame = frames_mark,
    .gpu = &gpu_table,
    .tag = spans_tag,
    .tag_int = spans_tag_int,
    .begin_span = spans_begin,
    .enter_span = spans_enter,
    .leave_span = spans_leave,
    .end_span = spans_end,
};
