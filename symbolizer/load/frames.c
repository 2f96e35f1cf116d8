/* Single frames, and what the GPU counted, from a node's annexes. */
#include <math.h>
#include <string.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/load/parts.h"
#include "symbolizer/model/frames.h"

static struct frame_time time_of(const struct records *records, const struct dump_frame *raw,
                                 struct function *const *functions)
{
    double tick_ns = records->ns_per_tick;
    int zone = raw->gpu_lacking ? RECORD_NONE : records_function_at(records, raw->gpu_zone);
    bool has_cpu = !(records->header->flags & DUMP_HEADER_NO_USAGE), has_gpu = zone != RECORD_NONE;
    return (struct frame_time){
        .tid = raw->tid,
        .number = raw->number,
        .start_ns = (double)number_less(raw->start_ticks, records->start_ticks) * tick_ns,
        .ns = (double)raw->ticks * tick_ns,
        .cpu_ns = has_cpu ? (double)MIN(raw->cpu_ticks, raw->ticks) * tick_ns : NAN,
        .gpu_ns = has_gpu ? (double)raw->gpu_ticks * tick_ns : NAN,
        .gpu_zone = has_gpu ? functions[zone] : NULL,
        .gpu_zone_ns = has_gpu ? (double)MIN(raw->gpu_zone_ticks, raw->gpu_ticks) * tick_ns : NAN,
    };
}

void load_frames(struct node *node, const struct recording *recording, const struct record_node *record)
{
    const struct records *records = recording->records;
    const struct dump_gpu_counts *counts = RECORDS_ANNEX(records, record, GPU_COUNTS, dump_gpu_counts);
    if (counts) {
        node->gpu_counts.calls = counts->calls;
        memcpy(node->gpu_counts.counts, counts->counts, sizeof node->gpu_counts.counts);
    }
    const struct dump_frames *frames = RECORDS_ANNEX(records, record, FRAMES, dump_frames);
    if (!frames)
        return;
    node->frame_times = node->frame_times ? node->frame_times : ARRAY_NEW(frame_time, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(frames->frames); i++) {
        struct frame_time time = time_of(records, &frames->frames[i], recording->functions);
        if (time.number)
            g_array_append_val(node->frame_times, time);
    }
    frame_times_tidy(node->frame_times);
}
