/* Records a span that has ended, as if it were a call of the thread that ends it: see format/requests.h. */
#ifndef CYGPROF_FEATURES_SPANS_ENDING_H
#define CYGPROF_FEATURES_SPANS_ENDING_H

#include "preload/features/spans/table.h"

/* Where a recorder keeps the spans of one name. Finding these would take longer than all else. */
struct span_records {
    const struct function *function;
    struct dump_node *node;
    struct dump_spans *counts;
    struct dump_off_cpu *off_cpu;
    /* For a span's longest time in no thread, as of the latest span; and for the rest of that time. */
    struct queue_record {
        struct function *taker;
        dump_ref subject;
        struct dump_wait *wait;
    } queue, other_queues;
};

/* Sets all but the function. Returns false if there is no room. */
bool ending_find_records(struct recorder *recorder, struct function *function, struct span_records *records);

/* It has ended at the thread's last hook. */
void ending_record(struct recorder *recorder, struct span_records *records, const struct open_span *open,
                   uint64_t span);

/* For the trace: the thread's last `ticks` were a stretch in the span, or with `open`, all of it. */
void ending_trace(struct recorder *recorder, struct dump_node *node, const struct open_span *open,
                  uint64_t span, uint64_t ticks);

#endif
