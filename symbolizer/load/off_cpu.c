/* Time for which a thread was not running, from each node's own up to the totals above it. */
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/load/parts.h"

struct subtree {
    double self_ns;
    bool is_cut;
};

struct off_cpu load_open_off_cpu(const struct records *records, const struct dump_thread *thread, double ns)
{
    if (!thread->waiting_ticks || thread->waiting_ticks != thread->last_ticks)
        return (struct off_cpu){.unseen_ns = ns};
    double before_ns =
        fmin((double)number_less(thread->wait_start_ticks, thread->last_ticks) * records->ns_per_tick, ns);
    return (struct off_cpu){
        .blocked_ns = ns - before_ns, .poll_ns = ns - before_ns, .unseen_ns = before_ns, .waits = 1};
}

/* `inside_ns` of the thread's `all_ns` in unsplit calls ran inside a node. It has for certain the part of
 * their time `off` the CPU that cannot fit outside it, and may have as much as fits inside. */
static struct off_cpu share_of_unsplit(const struct off_cpu *off, double all_ns, double inside_ns)
{
    double off_ns = off->blocked_ns + off->preempted_ns;
    double least_ns = fmax(off_ns - fmax(all_ns - inside_ns, 0), 0);
    double part = off_ns > 0 ? least_ns / off_ns : 0;
    return (struct off_cpu){.blocked_ns = off->blocked_ns * part,
                            .poll_ns = off->poll_ns * part,
                            .preempted_ns = off->preempted_ns * part,
                            .unseen_ns = fmax(fmin(inside_ns, off_ns + off->unseen_ns) - least_ns, 0)};
}

static void add_unsplit(const struct tree *tree, const struct subtree *subtrees)
{
    struct off_cpu all = {0};
    double all_ns = 0;
    FOR_EACH (const struct node, node, tree->nodes) {
        if (node_is(node, DUMP_NODE_UNSPLIT)) {
            off_cpu_merge(&all, &node->figures.self_off);
            all_ns += node->figures.self_ns;
        }
    }
    FOR_EACH (struct node, node, tree->nodes) {
        struct figures *figures = &node->figures;
        if (!subtrees[node->id].is_cut)
            continue;
        struct off_cpu others = all;
        double others_ns = all_ns;
        if (node_is(node, DUMP_NODE_UNSPLIT)) {
            others.blocked_ns -= figures->self_off.blocked_ns;
            others.poll_ns -= figures->self_off.poll_ns;
            others.preempted_ns -= figures->self_off.preempted_ns;
            others_ns -= figures->self_ns;
        }
        struct off_cpu share =
            share_of_unsplit(&others, others_ns, fmax(figures->total_ns - subtrees[node->id].self_ns, 0));
        off_cpu_merge(&figures->total_off, &share);
    }
}

void load_total_off_cpu(const struct tree *tree, const struct records *records)
{
    g_autofree struct subtree *subtrees = SCRATCH_NEW(struct subtree, tree->nodes->len);
    FOR_EACH_BACKWARDS (struct node, node, tree->nodes) {
        if (records->header->flags & DUMP_HEADER_NO_USAGE)
            node->figures.self_off = (struct off_cpu){.unseen_ns = node->figures.self_ns};
        off_cpu_merge(&node->figures.total_off, &node->figures.self_off);
        subtrees[node->id].self_ns += node->figures.self_ns;
        subtrees[node->id].is_cut |= (node->flags & (DUMP_NODE_CUT | DUMP_NODE_UNSPLIT)) != 0;
        if (!node->parent)
            continue;
        off_cpu_merge(&node->parent->figures.total_off, &node->figures.total_off);
        subtrees[node->parent->id].self_ns += subtrees[node->id].self_ns;
        subtrees[node->parent->id].is_cut |= subtrees[node->id].is_cut;
    }
    add_unsplit(tree, subtrees);
}
