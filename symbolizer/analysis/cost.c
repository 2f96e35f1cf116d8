#include "symbolizer/analysis/cost.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"

/* Near 1, a small error in the cost of a call would be a huge one in the slowdown. */
static const double GREATEST_SHARE = 0.95;

/* The library's own work is wall time, and at the start it waits for the disk. That says nothing of a run. */
static const double START_NS = 10e6;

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
static double unsplit_share(const GArray *tree, double one_ns)
{
    double hooks_ns = 0, self_ns = 0;
    for (int i = 0; i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        if (node->flags & DUMP_NODE_UNSPLIT) {
            hooks_ns += (double)node->figures.calls * one_ns;
            self_ns += node->figures.self_ns;
        }
    }
    return hooks_ns < self_ns ? hooks_ns / self_ns : self_ns > 0;
}

void cost_apportion(GArray *tree, const struct records *records)
{
    double one_ns = call_ns(records);
    double inside_ns = records->header->inside_cost_q8 / 256.0 * records->ns_per_tick;
    double share = unsplit_share(tree, one_ns);
    g_autofree struct below *below = SCRATCH_NEW(struct below, tree->len);
    for (int i = calltree_size(tree) - 1; i >= 0; i--) {
        struct call_node *node = calltree_at(tree, i);
        struct figures *figures = &node->figures;
        double callees_ns = below[i].hooks_ns;
        if (node->flags & (DUMP_NODE_CUT | DUMP_NODE_UNSPLIT))
            callees_ns += share * fmax(figures->total_ns - figures->self_ns - below[i].total_ns, 0);
        double own_ns = (double)figures->calls * inside_ns;
        figures->overhead_ns = isnan(one_ns) ? NAN : fmax(fmin(own_ns + callees_ns, figures->total_ns), 0);
        if (node->parent != CALL_NONE) {
            below[node->parent].hooks_ns += (double)figures->calls * one_ns + callees_ns;
            below[node->parent].total_ns += figures->total_ns;
        }
    }
}

/* A process that is running, or was killed, last noted its CPU time a little before its last hook. */
static double cpu_ns_of(const struct records *records)
{
    const struct dump_header *header = records->header;
    double noted_ns = header->cpu_at_ticks < records->start_ticks ? 0 : (double)header->cpu_ns;
    double since_ns =
        (double)number_less(records->last_hook_ticks, header->cpu_at_ticks) * records->ns_per_tick;
    return noted_ns + fmin(since_ns, DUMP_CPU_LEAST_LAG_NS + noted_ns / DUMP_CPU_LAG_DIVISOR);
}

void cost_add_process(struct cost *cost, const struct records *records)
{
    double own_ns = 0;
    double calls = (double)records->header->doubts[DUMP_DOUBT_NO_ROOM] * DUMP_DROPPED_COST_FACTOR;
    for (unsigned i = 0; i < records->threads->len; i++) {
        const struct record_thread *thread = records->threads->pdata[i];
        const GArray *nodes = thread->nodes;
        own_ns += thread->is_cleared ? 0 : (double)thread->raw->own_ticks * records->ns_per_tick;
        for (unsigned j = 0; j < nodes->len; j++)
            calls += (double)g_array_index(nodes, struct record_node, j).raw->calls;
    }
    cost->hooks_ns += calls > 0 ? calls * call_ns(records) : 0;
    cost->other_ns += fmax(own_ns - START_NS, 0);
    cost->cpu_ns += cpu_ns_of(records);
    cost->budget = fmax(cost->budget, records->header->budget_ppm / 1e6);
    cost->has_retired |= records->header->retired_functions != 0;
    GHashTableIter each;
    g_hash_table_iter_init(&each, records->modules);
    for (void *module; g_hash_table_iter_next(&each, NULL, &module);) {
        uint32_t flags = ((const struct record_module *)module)->raw->flags;
        cost->has_plain_hooks |= (flags & DUMP_MODULE_INSTRUMENTED) && !(flags & DUMP_MODULE_WHOLE_FRAMES);
    }
}

void cost_merge(struct cost *into, const struct cost *from)
{
    into->hooks_ns += from->hooks_ns;
    into->other_ns += from->other_ns;
    into->cpu_ns += from->cpu_ns;
    into->budget = fmax(into->budget, from->budget);
    into->has_retired |= from->has_retired;
    into->has_plain_hooks |= from->has_plain_hooks;
}

double cost_share(const struct cost *cost)
{
    double share = cost->cpu_ns > 0 ? (cost->hooks_ns + cost->other_ns) / cost->cpu_ns : NAN;
    return share > GREATEST_SHARE ? GREATEST_SHARE : share;
}
