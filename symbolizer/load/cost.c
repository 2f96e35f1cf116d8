/* Models how much of the measured time is the hooks' own, from the cost of a call that each process
 * measured for itself; model/cost.h corrects that by the samples. Nothing is subtracted: that would not
 * repair the times, as hooks also slow the code around them. */
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/load/parts.h"

/* The library's own work is wall time, and at the start it waits for the disk. That says nothing of a run. */
static const double START_NS = 10e6;

/* The library begins no spell before a process has used the CPU for this many samples. */
static const double LEAST_SPELL_PERIODS = 3;

struct below {
    double hooks_ns, total_ns;
};

static double call_ns(const struct records *records)
{
    uint32_t q8 = records->header->call_cost_q8;
    bool is_sparse = records->header->budget_ppm && records->header->retired_functions;
    return q8 ? q8 / 256.0 * records->ns_per_tick * (is_sparse ? DUMP_SPARSE_COST_PERCENT / 100.0 : 1) : NAN;
}

/* Unsplit calls have no known callees, so all get the hooks' share of their time together. */
static double unsplit_share(const struct tree *tree, double one_ns)
{
    double hooks_ns = 0, self_ns = 0;
    FOR_EACH (const struct node, node, tree->nodes) {
        if (node_is(node, DUMP_NODE_UNSPLIT)) {
            hooks_ns += (double)node->figures.calls * one_ns;
            self_ns += node->figures.self_ns;
        }
    }
    return hooks_ns < self_ns ? hooks_ns / self_ns : self_ns > 0;
}

void load_total_overhead(const struct tree *tree, const struct records *records)
{
    double one_ns = call_ns(records);
    double inside_ns = records->header->inside_cost_q8 / 256.0 * records->ns_per_tick;
    double share = unsplit_share(tree, one_ns);
    g_autofree struct below *below = SCRATCH_NEW(struct below, tree->nodes->len);
    FOR_EACH_BACKWARDS (struct node, node, tree->nodes) {
        struct figures *figures = &node->figures;
        double callees_ns = below[node->id].hooks_ns;
        if (node->flags & (DUMP_NODE_CUT | DUMP_NODE_UNSPLIT))
            callees_ns += share * fmax(figures->total_ns - figures->self_ns - below[node->id].total_ns, 0);
        double own_ns = (double)figures->calls * inside_ns;
        figures->overhead_ns = isnan(one_ns) ? NAN : fmax(fmin(own_ns + callees_ns, figures->total_ns), 0);
        if (node->parent) {
            below[node->parent->id].hooks_ns += (double)figures->calls * one_ns + callees_ns;
            below[node->parent->id].total_ns += figures->total_ns;
        }
    }
}

/* A process that is running, or was killed, last noted its CPU time a little before its last hook. */
static double cpu_ns_of(const struct records *records)
{
    const struct dump_header *header = records->header;
    if (header->flags & DUMP_HEADER_NO_CPU_TIME)
        return NAN;
    double noted_ns = header->cpu_at_ticks < records->start_ticks ? 0 : (double)header->cpu_ns;
    double since_ns =
        (double)number_less(records->last_hook_ticks, header->cpu_at_ticks) * records->ns_per_tick;
    return noted_ns + fmin(since_ns, DUMP_CPU_LEAST_LAG_NS + noted_ns / DUMP_CPU_LAG_DIVISOR);
}

struct cost load_cost(const struct records *records)
{
    double own_ns = 0;
    double calls = (double)records->header->caveats[DUMP_CAVEAT_NO_ROOM] * DUMP_DROPPED_COST_FACTOR;
    FOR_EACH (const struct record_thread, thread, records->threads) {
        own_ns += thread->is_cleared ? 0 : (double)thread->raw->own_ticks * records->ns_per_tick;
        FOR_EACH_ROW (const struct record_node, node, thread->nodes)
            calls += dump_measure_in(node->raw->flags) ? 0 : (double)node->raw->calls;
    }
    struct cost cost = {.hooks_ns = calls > 0 ? calls * call_ns(records) : 0,
                        .other_ns = fmax(own_ns - START_NS, 0),
                        .cpu_ns = cpu_ns_of(records),
                        .budget = records->header->budget_ppm / 1e6,
                        .has_retired = records->header->retired_functions != 0};
    cost.period_ns = (double)records->header->sample_period_ns;
    if (records_have_estimates(records)) {
        cost.sampled_ns = (double)records->header->sampled_ns;
        cost.sampled_own_ns = fmin((double)records->header->sampled_own_ns, cost.sampled_ns);
    }
    if (cost.budget > 0 && cost.cpu_ns < LEAST_SPELL_PERIODS * cost.period_ns)
        cost.brief_cpu_ns = cost.cpu_ns;
    GHashTableIter each;
    g_hash_table_iter_init(&each, records->modules);
    for (void *module; g_hash_table_iter_next(&each, NULL, &module);) {
        uint32_t flags = ((const struct record_module *)module)->raw->flags;
        cost.has_plain_hooks |= (flags & DUMP_MODULE_INSTRUMENTED) && !(flags & DUMP_MODULE_WHOLE_FRAMES);
    }
    return cost;
}

/* The dump knows only a pause's octave, so each counts as the longest that it can have been. */
struct figures *load_pauses(const struct records *records)
{
    struct figures *pauses = NULL;
    FOR_EACH (const struct record_thread, thread, records->threads) {
        const struct dump_pauses *raw = thread->pauses;
        pauses = pauses || !raw ? pauses : g_new0(struct figures, 1);
        if (!raw || thread->is_cleared)
            continue;
        pauses->finished.sum_ns += (double)raw->sum_ticks * records->ns_per_tick;
        pauses->finished.max_ns =
            fmax(pauses->finished.max_ns, (double)raw->longest_ticks * records->ns_per_tick);
        for (unsigned octave = 0; octave < DUMP_PAUSE_OCTAVES; octave++)
            histogram_add_slot(&pauses->histogram, slot_of((UINT64_C(2) << octave) - 1), records->ns_per_tick,
                               raw->counts[octave]);
        figures_count_finished(pauses);
    }
    return pauses;
}
