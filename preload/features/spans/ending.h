/* Records a span that has ended, as if it were a call of the thread that ends it: see format/requests.h. */
#ifndef CYGPROF_FEATURES_SPANS_ENDING_H
#define CYGPROF_FEATURES_SPANS_ENDING_H

#include "preload/features/spans/table.h"

/* The recorder's node for the spans of one name; NULL if there is no room. */
struct dump_node *ending_node_of(struct recorder *recorder, struct function *function);

/* It has ended at the thread's last hook. `queue` is the dump_wait_subject of its longest time in no thread,
 * and `other_queues` that of the rest. */
void ending_record(struct recorder *recorder, struct dump_node *node, const struct open_span *open,
                   uint64_t span, dump_ref queue, dump_ref other_queues);

/* For the trace: the thread's last `ticks` were a stretch in the span, or with `open`, all of it. */
void ending_trace(struct recorder *recorder, struct dump_node *node, const struct open_span *open,
                  uint64_t span, uint64_t ticks);

#endif
