/* GPU zones, from their beginning to their results: include/cygprof_gpu.h has the contract. */
#ifndef CYGPROF_FRAMES_GPU_H
#define CYGPROF_FRAMES_GPU_H

#include "format/notes.h"
#include "include/cygprof_gpu.h"
#include "preload/base/sys.h"

extern INTERNAL const struct cygprof_gpu_ gpu_table;

#endif
