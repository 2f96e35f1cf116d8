/* All that it takes to make sense of one process's trace. The calls themselves stay in the dump's file. */
#ifndef CYGPROF_MODEL_TRACE_H
#define CYGPROF_MODEL_TRACE_H

#include "format/capture.h"
#include "symbolizer/dump/records.h"

struct function;

/* A dump_thread. Its ticks are on the process's clock. */
struct trace_tree {
    uint32_t tid; /* these two: of the latest tenant */
    char *name;
    bool has_one_name, is_of_handlers;
    uint64_t end_ticks, paused_ticks;
};

struct trace_node {
    dump_ref ref;
    int parent; /* an earlier node, or RECORD_NONE */
    unsigned tree;
    bool unsplit;
    const struct function *function, *caller;
};

struct trace {
    char *path;
    uint64_t run_id, start_ticks; /* they tell whether the file is still the same dump */
    uint32_t clears;
    bool running;
    uint64_t zero_ticks; /* the start of the process, or its latest clear */
    double zero_unix_ns, ns_per_tick;
    GArray *trees, *nodes;
    GArray *open_calls; /* struct dump_trace_call, as if each had ended with its tree */
};

/* `functions` has the profile's function for each of the dump's. */
struct trace *trace_new(const struct records *records, struct function *const *functions);
void trace_free(struct trace *trace);

static inline uint64_t trace_call_ticks(const struct dump_trace_call *call)
{
    return (uint64_t)call->ticks_high << 32 | call->ticks_low;
}

#endif
