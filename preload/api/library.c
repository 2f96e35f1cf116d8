#include "preload/api/library.h"

#include "preload/api/adoption.h"
#include "preload/api/commands.h"
#include "preload/api/counters.h"
#include "preload/api/gpu.h"
#include "preload/api/marks.h"
#include "preload/hooks.h"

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
    .frame = marks_frame,
    .gpu = &gpu_table,
};
