/* Streams a process's trace as calls that nest, in memory that does not follow its length. */
#ifndef CYGPROF_EXPORT_TIMELINE_H
#define CYGPROF_EXPORT_TIMELINE_H

#include "symbolizer/model/trace.h"
#include "symbolizer/query/query.h"

/* Viewers nest calls by their times alone, and round them. So a start or an end is moved, where it must be,
 * to lie this far from the one before. */
enum { TIMELINE_MARGIN_NS = 2 };

/* A thread, or the signal handlers that interrupted its hooks. */
struct timeline_lane {
    uint32_t tid;
    const char *name; /* or NULL */
    bool is_of_handlers;
    uint32_t track, span_track; /* the visitor's; 0 at first */
};

struct timeline_call {
    struct timeline_lane *lane;
    const struct function *function;
    uint64_t start_ns, end_ns; /* from the process's start */
    uint64_t measured_ns;      /* what the reports count, which leaves out the library's pauses */
    GStrv tags;                /* see model/tags.h */
    bool is_span, is_stretch;  /* all of a span, or a stretch in which the thread was in it */
    bool open;
    bool overlaps; /* it does not nest with the lane's other calls, as when fibers take turns */
};

typedef void timeline_visitor(const struct timeline_call *call, void *data);

/* Visits each lane's calls in the order in which they ended. --function and --parent choose calls, all that
 * ran inside them, and the calls around them. Returns false, once it has visited what it could, if calls are
 * missing. */
bool timeline_visit(const struct process *process, const struct trace *trace, const struct query *query,
                    timeline_visitor *visit, void *data, GError **error);

#endif
