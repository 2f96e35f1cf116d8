/* Frames, which here always means a program's rendered frames, and GPU zones. A thread's tree has their
 * durations in nodes of their own kinds, so that they are merged and subtracted like calls. They are no
 * calls, though, and the profile keeps them apart. */
#ifndef CYGPROF_MODEL_FRAMES_H
#define CYGPROF_MODEL_FRAMES_H

#include "format/frames.h"
#include "symbolizer/model/profile.h"

/* One frame. What is not known is NAN or NULL. */
struct frame_time {
    const struct process *process; /* once it is in a profile; until then, which of a pool's: */
    unsigned process_index;
    uint32_t tid;
    uint64_t number;
    double start_ns; /* from the process's start */
    double ns, cpu_ns, gpu_ns;
    struct function *gpu_zone; /* with the most self time in it */
    double gpu_zone_ns;
};

struct gpu_zone {
    struct function *parent, *function;
    struct figures figures;
    struct gpu_counts counts;
};

/* All the frames of one name. */
struct frame_set {
    struct function *function;
    struct figures frames, cpu, blocked, gpu; /* each has one finished call for a frame */

    /* struct frame_time, by process and start: the latest frames, and the longest of each stretch of earlier
     * ones. A gap in a thread's numbers is what was thinned out, or not recorded. */
    GArray *times;

    /* The frames as if they were calls: the first path stands for a frame, and has what ran in frames beneath
     * it. Its slow calls are the worst frames. Empty unless the query wants paths. */
    struct tree as_calls;

    struct tree
        gpu_sums; /* a node with the self time of each GPU zone of the threads that mark these frames */
};

enum frame_bound { BOUND_UNKNOWN, BOUND_CPU, BOUND_GPU, BOUND_NEITHER };

/* Each finds its record, or adds an empty one. */
struct frame_set *frames_set(struct profile *profile, struct function *function);
struct gpu_zone *frames_gpu_zone(struct profile *profile, struct function *parent, struct function *function);
void frame_set_free(void *set);
void gpu_zone_free(void *zone);

/* What holds a typical frame back. */
enum frame_bound frames_bound(const struct frame_set *set);
/* Whether it is the CPU although GPU zones fill the frame too, as they also do if the driver spins in its
 * waits. */
bool frames_fill_both(const struct frame_set *set);
/* As in JSON: "gpu". NULL if it is unknown. */
const char *frame_bound_name(enum frame_bound bound);

/* The GPU zone with the most self time in these frames, or NULL. `share` gets its part of their GPU time. */
const struct function *frames_costliest_zone(const struct frame_set *set, double *share);

/* The longest in `times`; NULL if it is empty, or a longer frame has been thinned out. */
const struct frame_time *frames_longest(const struct frame_set *set);

/* The entry in `times` for one of the worst frames, or NULL. */
const struct frame_time *frames_time_of(const struct frame_set *set, const struct slow_call *frame);

/* Sorts by process and start, and leaves a frame only once. Past twice what one thread keeps, neighbours give
 * way to the longest of them. */
void frame_times_tidy(GArray *times);

/* These take NULL for no frames. See tree_merge() and tree_subtract(). */
void frame_times_merge(GArray **into, const GArray *from, unsigned first_process, unsigned most);
void frame_times_subtract(GArray *later, const GArray *earlier);

static inline struct frame_time *frame_times_at(const GArray *times, unsigned index)
{
    return &g_array_index(times, struct frame_time, index);
}

#endif
