#include "symbolizer/analysis/accumulate.h"

#include <math.h>

#include "symbolizer/analysis/keep.h"
#include "symbolizer/analysis/shares.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/model/samples.h"

/* A function's part in one thread. */
struct tally {
    double ns;
};

static struct tally *tally_of(GHashTable *tallies, void *key)
{
    struct tally *tally = g_hash_table_lookup(tallies, key);
    if (!tally) {
        tally = g_new0(struct tally, 1);
        g_hash_table_insert(tallies, key, tally);
    }
    return tally;
}

static void add_edges(struct profile *profile, const GArray *tree)
{
    for (int i = 0; i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        if (node->dropped)
            continue;
        struct edge *edge = profile_edge(profile, node->caller, node->function);
        bool nested = node->flags & DUMP_NODE_EDGE_NESTED;
        figures_merge(&edge->figures, &node->figures, nested);
        samples_merge(&edge->samples, node->samples);
        if (!(node->flags & DUMP_NODE_FUNCTION_NESTED)) {
            events_add_total(&node->function->figures.events, node->figures.events);
            edge->outermost_ns += node->figures.total_ns;
            node->function->figures.total_ns += node->figures.total_ns;
            node->function->figures.overhead_ns += node->figures.overhead_ns;
            off_cpu_merge(&node->function->figures.total_off, &node->figures.total_off);
        }
    }
}

/* The summary too needs paths, to tell waits from incidents; but there can be very many unsplit ones. */
static void add_paths(struct profile *profile, const struct process *process, const GArray *tree,
                      bool with_unsplit)
{
    g_autofree struct path **paths = SCRATCH_NEW(struct path *, tree->len);
    for (int i = 0; i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        bool unsplit = node->flags & DUMP_NODE_UNSPLIT;
        if (node->dropped || (unsplit && !with_unsplit))
            continue;
        struct path *parent = node->parent == CALL_NONE ? NULL : paths[node->parent];
        struct path *path =
            unsplit ? profile_unsplit_path(profile, profile_edge(profile, node->caller, node->function))
                    : profile_path(profile, parent, node->function);
        figures_merge(&path->figures, &node->figures, unsplit && (node->flags & DUMP_NODE_EDGE_NESTED));
        path->cut |= (node->flags & DUMP_NODE_CUT) != 0;
        path->folded |= (node->flags & DUMP_NODE_REPEAT) != 0;
        path->ended_ns = node->open ? INFINITY : fmax(path->ended_ns, node->ended_ns);
        paths[i] = path;
    }
    keep_add(profile, process, tree, paths);
}

static int longest_first(const void *a, const void *b)
{
    return NUMBER_ORDER(((const struct open_call *)b)->open_ns, ((const struct open_call *)a)->open_ns);
}

static void note_last_call(struct thread *thread, const struct call_node *node)
{
    struct last_call call = {node->function, node->caller,
                             fmax(thread->process->wall_ns - node->ended_ns, 0)};
    unsigned at = thread->last_call_count;
    thread->last_call_count = MIN(at + 1, LAST_CALLS_KEPT);
    for (; at > 0 && thread->last_calls[at - 1].ago_ns > call.ago_ns; at--)
        if (at < LAST_CALLS_KEPT)
            thread->last_calls[at] = thread->last_calls[at - 1];
    if (at < LAST_CALLS_KEPT)
        thread->last_calls[at] = call;
}

static void describe_thread(struct thread *thread, const struct query *query, const GArray *tree)
{
    g_autoptr(GHashTable) tallies = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (int i = 0; i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        if (node->dropped)
            continue;
        if (node->open)
            g_array_append_vals(thread->open_calls, &(struct open_call){node->function, node->open_ns}, 1);
        if (node->ended_ns > 0)
            note_last_call(thread, node);
        if (!query_chooses(query, node->caller, node->function))
            continue;
        struct figures part = node->figures;
        if (query->function || query->parent) {
            unsigned nested = query->parent ? DUMP_NODE_EDGE_NESTED : DUMP_NODE_FUNCTION_NESTED;
            figures_merge(&thread->figures, &part, node->flags & nested);
        } else {
            part.total_ns = part.self_ns;
            part.total_off = part.self_off;
            part.overhead_ns = 0;
            part.histogram = (struct histogram){0};
            figures_merge(&thread->figures, &part, false);
        }
        tally_of(tallies, node->function)->ns += part.self_ns;
    }
    double most_ns = 0;
    for (int i = 0; i < calltree_size(tree); i++) {
        const struct tally *tally = g_hash_table_lookup(tallies, calltree_at(tree, i)->function);
        if (tally && tally->ns > most_ns) {
            most_ns = tally->ns;
            thread->busiest = calltree_at(tree, i)->function;
        }
    }
    g_array_sort(thread->open_calls, longest_first);
}

void accumulate_thread(struct profile *profile, const struct query *query, const GArray *tree,
                       struct thread *thread)
{
    add_edges(profile, tree);
    add_paths(profile, thread->process, tree, query->wants_paths);
    if (query->wants_shares)
        shares_add(thread, tree);
    describe_thread(thread, query, tree);
}

void accumulate_finish(struct profile *profile)
{
    for (unsigned i = 0; i < profile->edges->len; i++) {
        struct edge *edge = profile->edges->pdata[i];
        edge->figures.partial |= edge->function->callers_unsure;
        figures_merge(&edge->function->figures, &edge->figures, true);
    }
    kept_trim(profile->kept_calls);
}
