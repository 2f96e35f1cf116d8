#include "symbolizer/analysis/offcpu.h"

#include <math.h>

#include "symbolizer/base/scratch.h"

struct subtree {
    double self_ns;
    bool is_cut;
};

struct off_cpu offcpu_of_node(const struct records *records, const struct record_node *node)
{
    const struct dump_off_cpu *raw = node->off_cpu;
    if (!raw)
        return (struct off_cpu){0};
    double tick_ns = records->ns_per_tick;
    return (struct off_cpu){.blocked_ns = (double)raw->blocked_ticks * tick_ns,
                            .event_ns = (double)MIN(raw->event_ticks, raw->blocked_ticks) * tick_ns,
                            .preempted_ns = (double)raw->preempted_ticks * tick_ns,
                            .waits = raw->waits};
}

struct off_cpu offcpu_of_open_stretch(const struct dump_thread *thread, double ns)
{
    if (thread->waiting_ticks && thread->waiting_ticks == thread->last_ticks)
        return (struct off_cpu){.blocked_ns = ns, .event_ns = ns, .waits = 1};
    return (struct off_cpu){.unseen_ns = ns};
}

/* `inside_ns` of the thread's `all_ns` in unsplit calls ran inside a node. It has for certain the part of
 * their time `off` the CPU that cannot fit outside it, and may have as much as fits inside. */
static struct off_cpu share_of_unsplit(const struct off_cpu *off, double all_ns, double inside_ns)
{
    double off_ns = off->blocked_ns + off->preempted_ns;
    double least_ns = fmax(off_ns - fmax(all_ns - inside_ns, 0), 0);
    double part = off_ns > 0 ? least_ns / off_ns : 0;
    return (struct off_cpu){.blocked_ns = off->blocked_ns * part,
                            .event_ns = off->event_ns * part,
                            .preempted_ns = off->preempted_ns * part,
                            .unseen_ns = fmax(fmin(inside_ns, off_ns + off->unseen_ns) - least_ns, 0)};
}

static void add_unsplit(GArray *tree, const struct subtree *subtrees)
{
    struct off_cpu all = {0};
    double all_ns = 0;
    for (int i = 0; i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        if (node->flags & DUMP_NODE_UNSPLIT) {
            off_cpu_merge(&all, &node->figures.self_off);
            all_ns += node->figures.self_ns;
        }
    }
    for (int i = 0; i < calltree_size(tree); i++) {
        struct figures *figures = &calltree_at(tree, i)->figures;
        if (!subtrees[i].is_cut)
            continue;
        struct off_cpu others = all;
        double others_ns = all_ns;
        if (calltree_at(tree, i)->flags & DUMP_NODE_UNSPLIT) {
            others.blocked_ns -= figures->self_off.blocked_ns;
            others.event_ns -= figures->self_off.event_ns;
            others.preempted_ns -= figures->self_off.preempted_ns;
            others_ns -= figures->self_ns;
        }
        struct off_cpu share =
            share_of_unsplit(&others, others_ns, fmax(figures->total_ns - subtrees[i].self_ns, 0));
        off_cpu_merge(&figures->total_off, &share);
    }
}

void offcpu_total(GArray *tree, const struct records *records)
{
    g_autofree struct subtree *subtrees = SCRATCH_NEW(struct subtree, tree->len);
    for (int i = calltree_size(tree) - 1; i >= 0; i--) {
        struct call_node *node = calltree_at(tree, i);
        if (records->header->flags & DUMP_HEADER_NO_USAGE)
            node->figures.self_off = (struct off_cpu){.unseen_ns = node->figures.self_ns};
        off_cpu_merge(&node->figures.total_off, &node->figures.self_off);
        subtrees[i].self_ns += node->figures.self_ns;
        subtrees[i].is_cut |= (node->flags & (DUMP_NODE_CUT | DUMP_NODE_UNSPLIT)) != 0;
        if (node->parent == CALL_NONE)
            continue;
        off_cpu_merge(&calltree_at(tree, node->parent)->figures.total_off, &node->figures.total_off);
        subtrees[node->parent].self_ns += subtrees[i].self_ns;
        subtrees[node->parent].is_cut |= subtrees[i].is_cut;
    }
    add_unsplit(tree, subtrees);
}
