/* The gate on named latencies. A *latency* is one statistic of the durations of one function, zone, span or
 * kind of frame, by the wall clock and with nothing taken out. Its goal (goals.h) names it, the comparison
 * follows it from run to run, and noise.h says whether it moved. */
#ifndef CYGPROF_DIFF_LATENCY_H
#define CYGPROF_DIFF_LATENCY_H

#include "symbolizer/diff/breakdown.h"
#include "symbolizer/diff/comparison.h"
#include "symbolizer/diff/goals.h"

/* One side's best run. */
struct latency_side {
    unsigned runs; /* that had it */
    uint64_t calls;
    double ns, p50_ns, total_ns;
    GHashTable *mean_parts, *tail_parts; /* breakdowns; the second may be NULL */
    bool is_tail_examined;
};

struct latency {
    struct symbol symbol; /* as last seen */
    const struct statistic *statistic;
    double *ns; /* by run */
    struct latency_side sides[SIDES];

    enum change change; /* slower, faster, new, gone or none */
    double ratio;       /* new to old, less the machine's part; NAN if it is new or gone */
    bool is_sure, fails;
    GArray *added; /* struct breakdown_part, if it is slower; or NULL */
    bool is_added_to_tail;
};

typedef struct latency_gate {
    GArray *goals;
    GPtrArray *latencies; /* once judged, those that fail are first */
    GHashTable *index;
} latency_gate_t;

/* `lists` are the values of --latency. Returns NULL with an error if one is malformed. */
struct latency_gate *latency_gate_new(char *const *lists, GError **error);
void latency_gate_free(struct latency_gate *gate);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(latency_gate_t, latency_gate_free)

/* Takes the run that the comparison has just been given, which messages call `run_name`. It is an error if
 * the run cannot give what a goal asks for. */
bool latency_gate_add(struct latency_gate *gate, const struct comparison *comparison,
                      const struct profile *profile, const char *run_name, GError **error);

/* After findings_make(). Sets the comparison's `latencies`, `fail_over` and `fails`. It is an error if the
 * runs are not enough for a verdict. */
bool latency_gate_judge(struct latency_gate *gate, struct comparison *comparison, double fail_over,
                        GError **error);

#endif
