#include "symbolizer/analysis/paths.h"

#include <math.h>

#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"

/* A path's part in one thread. */
struct part {
    struct path *path;
    uint64_t calls;
    double ns;
};

static GArray *parts_of(struct profile *profile, const GArray *tree)
{
    GArray *parts = RECORDING_ROWS(part, NULL);
    g_autoptr(GHashTable) index = pairs_new_for_rows();
    g_autofree struct path **paths = SCRATCH_NEW(struct path *, tree->len);
    for (int i = 0; i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        if (node->dropped)
            continue;
        bool unsplit = node->flags & DUMP_NODE_UNSPLIT;
        struct path *parent = node->parent == CALL_NONE ? NULL : paths[node->parent];
        paths[i] = unsplit
                       ? profile_unsplit_path(profile, profile_edge(profile, node->caller, node->function))
                       : profile_path(profile, parent, node->function);
        paths[i]->adopted |= node->is_adopted;
        if (figures_are_empty(&node->figures))
            continue;
        unsigned row = pairs_row(index, parts, paths[i]->id);
        struct part *part = &g_array_index(parts, struct part, row);
        part->path = paths[i];
        part->calls += node->figures.calls;
        part->ns += unsplit && (node->flags & DUMP_NODE_EDGE_NESTED) ? 0 : node->figures.total_ns;
    }
    return parts;
}

void paths_add_spreads(struct profile *profile, const struct recorded_thread *thread, const GArray *spreads)
{
    g_autoptr(GHashTable) edges = pairs_new(NULL);
    for (unsigned i = 0; thread->tenants > 1 && spreads && i < spreads->len; i++) {
        struct spread *spread = &g_array_index(spreads, struct spread, i);
        pairs_put(edges, (uintptr_t)spread->function, (uintptr_t)spread->caller, spread);
    }
    g_autoptr(GArray) parts = parts_of(profile, thread->tree);
    for (unsigned i = 0; i < parts->len; i++) {
        const struct part *part = &g_array_index(parts, struct part, i);
        struct path *path = part->path;
        /* Threads that shared a tree are told apart only by edge. */
        const struct spread *edge = pairs_get(edges, (uintptr_t)path->function, (uintptr_t)path->caller);
        if (thread->tenants == 1)
            moments_add(&path->spread, part->ns);
        else if (edge && edge->calls == part->calls &&
                 !profile_edge(profile, path->caller, path->function)->spread_unknown)
            moments_merge(&path->spread, &edge->totals);
        else
            path->spread_unknown = true;
    }
}

double *paths_weights_ns(const struct profile *profile)
{
    const GPtrArray *paths = profile->paths;
    bool any_adopted = false;
    for (unsigned i = 0; i < paths->len; i++)
        any_adopted |= ((const struct path *)paths->pdata[i])->adopted;
    double *weights_ns = SCRATCH_NEW(double, paths->len);
    for (unsigned i = paths->len; i-- > 0;) {
        const struct path *path = paths->pdata[i];
        double total_ns = path->figures.total_ns, sum_ns = weights_ns[i] + path->figures.self_ns;
        weights_ns[i] = !any_adopted || path->unsplit ? total_ns
                        : path->cut                   ? fmax(sum_ns, total_ns)
                                                      : sum_ns;
        if (path->parent)
            weights_ns[path->parent->id] += weights_ns[i];
    }
    return weights_ns;
}
