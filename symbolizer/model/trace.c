#include "symbolizer/model/trace.h"

#include "symbolizer/base/arrays.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/base/text.h"

static const uint64_t MOST_TICKS = (UINT64_C(1) << 48) - 1;

static int innermost_first(const void *a, const void *b)
{
    int order = NUMBER_ORDER(trace_call_ticks(a), trace_call_ticks(b));
    return order ? order
                 : NUMBER_ORDER(((const struct dump_trace_call *)b)->depth,
                                ((const struct dump_trace_call *)a)->depth);
}

static dump_ref ref_of(const struct records *records, const struct record_node *node)
{
    return (dump_ref)((const uint8_t *)node->raw - records->image->bytes);
}

static void add_open_calls(struct trace *trace, const struct records *records,
                           const struct record_thread *thread, const struct trace_tree *tree)
{
    g_autofree unsigned *depths = SCRATCH_NEW(unsigned, thread->nodes->len);
    g_autoptr(GArray) calls = ARRAY_NEW(dump_trace_call, NULL);
    for (unsigned i = 0; i < thread->nodes->len; i++) {
        const struct record_node *node = &g_array_index(thread->nodes, struct record_node, i);
        depths[i] = node->parent == RECORD_NONE ? 0 : depths[node->parent] + 1;
        if (!dump_node_is_open(node->raw))
            continue;
        uint64_t ticks = MIN(number_less(thread->end_ticks, node->raw->entered_ticks), MOST_TICKS);
        struct dump_trace_call call = {.end_ticks = tree->end_ticks,
                                       .ticks_low = (uint32_t)ticks,
                                       .ticks_high = (uint16_t)(ticks >> 32),
                                       .depth = MIN(depths[i], UINT16_MAX),
                                       .node = ref_of(records, node),
                                       .tid = tree->tid};
        g_array_append_val(calls, call);
    }
    g_array_sort(calls, innermost_first);
    /* An unsplit node does not know its depth. */
    struct dump_trace_call *all = (struct dump_trace_call *)calls->data;
    for (unsigned i = calls->len; i > 1; i--)
        all[i - 2].depth = MAX(all[i - 2].depth, MIN(all[i - 1].depth + 1, UINT16_MAX));
    g_array_append_vals(trace->open_calls, all, calls->len);
}

static void add_tree(struct trace *trace, const struct records *records, const struct record_thread *thread,
                     struct function *const *functions)
{
    const struct dump_thread *named = (thread->owner ? thread->owner : thread)->raw;
    g_autofree char *name = g_strndup(named->name, sizeof named->name);
    struct trace_tree tree = {.tid = named->tid,
                              .name = text_clean(name),
                              .has_one_name = !(named->flags & DUMP_THREAD_MIXED_NAMES),
                              .is_of_handlers = thread->owner,
                              .end_ticks = number_add(thread->end_ticks, thread->raw->paused_ticks),
                              .paused_ticks = thread->raw->paused_ticks};
    int first = (int)trace->nodes->len;
    FOR_EACH_ROW (const struct record_node, record, thread->nodes) {
        struct trace_node node = {.ref = ref_of(records, record),
                                  .parent =
                                      record->parent == RECORD_NONE ? RECORD_NONE : first + record->parent,
                                  .tree = trace->trees->len,
                                  .unsplit = record->raw->flags & DUMP_NODE_UNSPLIT,
                                  .function = functions[record->function],
                                  .caller = record->caller == RECORD_NONE ? NULL : functions[record->caller]};
        g_array_append_val(trace->nodes, node);
    }
    add_open_calls(trace, records, thread, &tree);
    g_array_append_val(trace->trees, tree);
}

struct trace *trace_new(const struct records *records, struct function *const *functions)
{
    const struct dump_header *header = records->header;
    struct trace *trace = g_new(struct trace, 1);
    *trace = (struct trace){
        .path = g_strdup(records->image->path),
        .run_id = header->run_id,
        .start_ticks = header->start_ticks,
        .clears = header->control.clears,
        .running = records->state == RECORD_RUNNING,
        .zero_ticks = records->start_ticks,
        .zero_unix_ns = (double)header->start_unix_ns +
                        (double)(records->start_ticks - header->start_ticks) * records->ns_per_tick,
        .ns_per_tick = records->ns_per_tick,
        .trees = ARRAY_NEW(trace_tree, NULL),
        .nodes = ARRAY_NEW(trace_node, NULL),
        .open_calls = ARRAY_NEW(dump_trace_call, NULL),
    };
    for (unsigned i = 0; i < records->threads->len; i++)
        add_tree(trace, records, records->threads->pdata[i], functions);
    return trace;
}

void trace_free(struct trace *trace)
{
    for (unsigned i = 0; i < trace->trees->len; i++)
        g_free(g_array_index(trace->trees, struct trace_tree, i).name);
    g_array_unref(trace->trees);
    g_array_unref(trace->nodes);
    g_array_unref(trace->open_calls);
    g_free(trace->path);
    g_free(trace);
}
