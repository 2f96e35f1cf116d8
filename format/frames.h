/* The records of CYGPROF_FRAME and of GPU zones. Their durations are in nodes that are no calls: those have a
 * measure in their flags, and `calls` of 0. */
#ifndef CYGPROF_FORMAT_FRAMES_H
#define CYGPROF_FORMAT_FRAMES_H

#include "format/dump.h"

enum dump_measure {
    DUMP_MEASURE_CALLS,
    /* These four are at the top, with the function of a frame's name. The first has the dump_frames and the
     * kept frames; its self time is the part of the frames that was outside any call. */
    DUMP_MEASURE_FRAME,
    DUMP_MEASURE_CPU, /* a frame less the time that its thread was blocked or preempted */
    DUMP_MEASURE_BLOCKED,
    DUMP_MEASURE_GPU, /* the self time of all GPU zones that began in a frame */
    /* A zone inside another is the child of that one's node at the top, however deep they lay. */
    DUMP_MEASURE_GPU_ZONE,
    DUMP_MEASURE_SPELL, /* see format/estimates.h */
    DUMP_MEASURE_TAG,   /* see format/requests.h */
};

enum { DUMP_MEASURE_SHIFT = 8, DUMP_MEASURE_MASK = 7 };

static inline enum dump_measure dump_measure_in(uint32_t node_flags)
{
    return (enum dump_measure)(node_flags >> DUMP_MEASURE_SHIFT & DUMP_MEASURE_MASK);
}

enum { DUMP_FRAME_NAMES = 16, DUMP_FRAMES_RECENT = 501, DUMP_FRAMES_OLD = 480, DUMP_FRAMES_KEPT = 32 };

struct dump_frame {
    uint64_t number;      /* from 1 in each thread; 0 if the rest is not to be read */
    uint64_t start_ticks; /* on the process's clock */
    uint64_t ticks;
    uint64_t cpu_ticks;
    uint64_t gpu_ticks;
    uint64_t gpu_zone_ticks; /* the self time of gpu_zone */
    dump_ref gpu_zone;       /* the dump_function with the most of it; 0 if no zone has a result */
    uint32_t gpu_lacking;    /* zones with no result: the GPU time is known only if this is 0 */
    uint32_t tid;
    uint32_t reserved;
};

/* Single frames, in no order; one may be here several times. The writer keeps the latest, the longest of each
 * stretch of earlier ones, and those that have a dump_slow_call. */
struct dump_frames {
    struct dump_annex annex;
    uint64_t begun; /* these two are only for the writer */
    uint64_t old_shift;
    struct dump_frame frames[DUMP_FRAMES_RECENT + DUMP_FRAMES_OLD + DUMP_FRAMES_KEPT];
};

enum dump_gpu_count { DUMP_GPU_VERTICES, DUMP_GPU_PRIMITIVES, DUMP_GPU_FRAGMENTS, DUMP_GPU_COUNTS };

/* A GPU zone's pipeline statistics, with those of the zones inside it. */
struct dump_gpu_counts {
    struct dump_annex annex;
    uint64_t calls; /* that were counted */
    uint64_t counts[DUMP_GPU_COUNTS];
};

_Static_assert(sizeof(struct dump_frame) == 64, "dump layout");
_Static_assert(sizeof(struct dump_frames) == 64856, "dump layout");
_Static_assert(sizeof(struct dump_gpu_counts) == 40, "dump layout");

#endif
