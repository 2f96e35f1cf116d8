#include "symbolizer/analysis/adoption.h"

#include "symbolizer/analysis/filter.h"
#include "symbolizer/analysis/keep.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"

static bool is_adoption(const struct function *function)
{
    return function && function->giver;
}

static bool has_adoptions(const GArray *tree)
{
    for (int i = 0; i < calltree_size(tree); i++)
        if (is_adoption(calltree_at(tree, i)->function) || is_adoption(calltree_at(tree, i)->caller))
            return true;
    return false;
}

/* Where recursion is folded, a call may be in a node that lies under another adoption than it ran under. The
 * edges are right all the same, but a filter goes by the path. */
static void doubt_folds(GArray *tree)
{
    struct fold {
        const struct function *adoption; /* the nearest */
        int top;                         /* of its run of repeats */
        bool is_mixed;
    };
    g_autofree struct fold *folds = SCRATCH_NEW(struct fold, tree->len);
    for (int i = 0; i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        const struct fold *above = node->parent == CALL_NONE ? NULL : &folds[node->parent];
        bool goes_on = above && (node->flags & calltree_at(tree, node->parent)->flags & DUMP_NODE_REPEAT);
        folds[i].adoption = is_adoption(node->function) || !above ? node->function : above->adoption;
        folds[i].top = goes_on ? above->top : i;
        folds[folds[i].top].is_mixed |= folds[i].adoption != folds[folds[i].top].adoption;
    }
    for (int i = 0; i < calltree_size(tree); i++)
        calltree_at(tree, i)->figures.partial |= folds[folds[i].top].is_mixed;
}

/* An unsplit node knows only its caller's function, which may have several nodes. */
struct worker {
    int node;
    bool has_several, has_adopted, is_adopted;
};

static struct worker *worker_of(GHashTable *workers, const struct function *function)
{
    struct worker *worker = g_hash_table_lookup(workers, function);
    if (!worker)
        g_hash_table_insert(workers, (void *)function,
                            worker = g_memdup2(&(struct worker){.node = CALL_NONE}, sizeof *worker));
    return worker;
}

static bool makes_unsplit_calls(const struct call_node *node)
{
    return node->flags & (DUMP_NODE_CUT | DUMP_NODE_UNSPLIT);
}

static void drop_unsplit_adoptions(GArray *tree)
{
    g_autoptr(GHashTable) workers = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (int i = 0; i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        if (is_adoption(node->caller))
            worker_of(workers, node->function)->is_adopted = true;
        if (!makes_unsplit_calls(node) || is_adoption(node->function))
            continue;
        struct worker *worker = worker_of(workers, node->function);
        worker->has_several = worker->node != CALL_NONE;
        worker->node = i;
    }
    for (int i = 0; i < calltree_size(tree); i++) {
        struct call_node *node = calltree_at(tree, i);
        if ((node->flags & DUMP_NODE_UNSPLIT) && is_adoption(node->function)) {
            worker_of(workers, node->caller)->has_adopted = true;
            filter_bequeath(tree, node, worker_of(workers, node->caller)->node);
        }
    }
    static const unsigned kind = DUMP_NODE_UNSPLIT | DUMP_NODE_FUNCTION_NESTED | DUMP_NODE_EDGE_NESTED;
    for (int i = 0; i < calltree_size(tree); i++) {
        struct call_node *node = calltree_at(tree, i);
        const struct worker *worker = makes_unsplit_calls(node) ? worker_of(workers, node->function) : NULL;
        /* Edges that become one may have been nested in each other. */
        if (worker && ((worker->has_adopted && worker->has_several) ||
                       (worker->is_adopted && (node->flags & kind) == (kind & ~DUMP_NODE_EDGE_NESTED))))
            node->figures.partial = true;
    }
}

static void drop_adoptions(GArray *tree)
{
    drop_unsplit_adoptions(tree);
    for (int i = calltree_size(tree) - 1; i >= 0; i--) {
        struct call_node *node = calltree_at(tree, i);
        if (is_adoption(node->function) && !node->dropped)
            filter_bequeath(tree, node, node->parent);
    }
}

struct grafter {
    GArray *tree, *hosts;
    GHashTable *scaffolds; /* adoption function -> the index of its path's last node, plus 1 */
};

static int append(struct grafter *grafter, const struct call_node *node, int host)
{
    g_array_append_val(grafter->hosts, host);
    return calltree_size(g_array_append_vals(grafter->tree, node, 1)) - 1;
}

static int scaffold_for(struct grafter *grafter, const struct function *adoption)
{
    GSList *missing = NULL;
    for (; adoption && !g_hash_table_contains(grafter->scaffolds, adoption); adoption = adoption->above)
        missing = g_slist_prepend(missing, (void *)adoption);
    int index = GPOINTER_TO_INT(g_hash_table_lookup(grafter->scaffolds, adoption)) - 1;
    for (; missing; missing = g_slist_delete_link(missing, missing)) {
        const struct function *step = missing->data;
        struct call_node node = {.function = step->giver,
                                 .caller = step->above ? step->above->giver : NULL,
                                 .parent = index,
                                 .is_scaffold = true};
        index = append(grafter, &node, CALL_NONE);
        g_hash_table_insert(grafter->scaffolds, (void *)step, GINT_TO_POINTER(index + 1));
    }
    return index;
}

static int graft_node(struct grafter *grafter, struct call_node node, const int *placed)
{
    int host = node.parent = node.parent == CALL_NONE ? CALL_NONE : placed[node.parent];
    if (is_adoption(node.caller) && !is_adoption(node.function)) {
        int giver = scaffold_for(grafter, node.caller);
        node.caller = node.caller->giver;
        node.is_adopted = true;
        if (node.flags & DUMP_NODE_UNSPLIT)
            calltree_at(grafter->tree, giver)->flags |= DUMP_NODE_CUT;
        else
            node.parent = giver;
    } else if (is_adoption(node.function)) {
        node.flags &= ~(unsigned)DUMP_NODE_CUT;
    }
    return append(grafter, &node, host);
}

/* From the nearest adoption on, the stack is the giver's. */
static void move_kept_call(struct grafter *grafter, struct node_call *call, const int *placed)
{
    struct kept_call *facts = &call->facts;
    for (unsigned i = 0; i < facts->item_count; i++)
        call->items[i] = placed[call->items[i]];
    for (unsigned i = 0; i < facts->stack_count; i++) {
        call->stack[i] = placed[call->stack[i]];
        const struct function *function = calltree_at(grafter->tree, call->stack[i])->function;
        if (!is_adoption(function))
            continue;
        facts->depth = i;
        for (int at = scaffold_for(grafter, function); at != CALL_NONE; facts->depth++) {
            if (facts->depth < DUMP_SLOW_STACK)
                call->stack[facts->depth] = at;
            at = calltree_at(grafter->tree, at)->parent;
        }
        facts->stack_count = MIN(facts->depth, DUMP_SLOW_STACK);
        return;
    }
}

/* Where two spreads become one, nobody knows which threads or ranks had a part in both. */
static void move_spreads(struct profile *profile, GArray *spreads, bool is_of_ranks)
{
    g_autoptr(GHashTable) seen = pairs_new(NULL);
    for (unsigned i = spreads->len; i-- > 0;) {
        struct spread *spread = &g_array_index(spreads, struct spread, i);
        if (is_adoption(spread->function)) {
            g_array_remove_index_fast(spreads, i);
            continue;
        }
        spread->caller = is_adoption(spread->caller) ? spread->caller->giver : spread->caller;
        if (!spread->totals.count)
            continue;
        if (pairs_get(seen, (uintptr_t)spread->function, (uintptr_t)spread->caller)) {
            struct edge *edge = profile_edge(profile, spread->caller, spread->function);
            *(is_of_ranks ? &edge->ranks_unknown : &edge->spread_unknown) = true;
        }
        pairs_put(seen, (uintptr_t)spread->function, (uintptr_t)spread->caller, spreads);
    }
}

void adoption_move_ranks(struct profile *profile, GArray *ranks)
{
    move_spreads(profile, ranks, true);
}

int *adoption_graft(struct profile *profile, struct recorded_thread *thread, bool is_filtered)
{
    if (!has_adoptions(thread->tree))
        return NULL;
    if (thread->tenants > 1)
        move_spreads(profile, thread->spreads, false);
    if (is_filtered)
        doubt_folds(thread->tree);
    drop_adoptions(thread->tree);

    gsize count;
    g_autofree struct call_node *nodes = g_array_steal(thread->tree, &count);
    g_autofree int *placed = SCRATCH_NEW(int, count);
    g_autoptr(GHashTable) scaffolds = g_hash_table_new(NULL, NULL);
    struct grafter grafter = {thread->tree, g_array_new(FALSE, FALSE, sizeof(int)), scaffolds};
    for (gsize i = 0; i < count; i++)
        placed[i] = graft_node(&grafter, nodes[i], placed);
    for (gsize i = 0; i < count; i++)
        for (unsigned j = 0; nodes[i].kept && j < nodes[i].kept->len; j++)
            move_kept_call(&grafter, &g_array_index(nodes[i].kept, struct node_call, j), placed);
    return (int *)g_array_free(grafter.hosts, FALSE);
}

/* A node's real callees, at any depth, have the places after its own and before `end`. */
struct extent {
    int place, end;
    int path; /* the first node that has its path in the profile */
};

/* Returns the nodes in the order of their places. */
static int *lay_out(const GArray *tree, const int *hosts, struct extent *extents)
{
    g_autofree int *callees = SCRATCH_NEW(int, tree->len);
    for (int i = calltree_size(tree) - 1; i >= 0; i--)
        if (hosts[i] != CALL_NONE)
            callees[hosts[i]] += callees[i] + 1;
    g_autoptr(GHashTable) paths = pairs_new(NULL);
    int *order = SCRATCH_NEW(int, tree->len), roots_end = 0;
    for (int i = 0; i < calltree_size(tree); i++) {
        const struct call_node *node = calltree_at(tree, i);
        int *end = hosts[i] == CALL_NONE ? &roots_end : &extents[hosts[i]].end;
        extents[i] = (struct extent){*end, *end + 1, i};
        order[*end] = i;
        *end += callees[i] + 1;
        if (node->dropped || (node->flags & DUMP_NODE_UNSPLIT))
            continue;
        int above = node->parent == CALL_NONE ? CALL_NONE : extents[node->parent].path;
        const struct extent *first = pairs_get(paths, (uintptr_t)node->function, above);
        if (first)
            extents[i].path = first->path;
        else
            pairs_put(paths, (uintptr_t)node->function, above, &extents[i]);
    }
    return order;
}

static bool is_inside_another(GHashTable *outermost, uintptr_t first, uintptr_t second, struct extent *extent)
{
    const struct extent *other = pairs_get(outermost, first, second);
    if (other && extent->place < other->end)
        return true;
    pairs_put(outermost, first, second, extent);
    return false;
}

void adoption_finish(GArray *tree, int *hosts)
{
    if (!hosts)
        return;
    g_autofree struct extent *extents = SCRATCH_NEW(struct extent, tree->len);
    g_autofree int *order = lay_out(tree, hosts, extents);
    g_autoptr(GHashTable) outermost = pairs_new(NULL);
    for (int i = 0; i < calltree_size(tree); i++) {
        struct call_node *node = calltree_at(tree, order[i]);
        struct extent *extent = &extents[order[i]];
        if (node->dropped || (node->flags & DUMP_NODE_UNSPLIT))
            continue;
        static const uintptr_t any_caller = 1;
        node->flags &= ~(unsigned)(DUMP_NODE_FUNCTION_NESTED | DUMP_NODE_EDGE_NESTED);
        if (is_inside_another(outermost, (uintptr_t)node->function, any_caller, extent))
            node->flags |= DUMP_NODE_FUNCTION_NESTED;
        if (is_inside_another(outermost, (uintptr_t)node->function, (uintptr_t)node->caller, extent))
            node->flags |= DUMP_NODE_EDGE_NESTED;
        else
            node->figures.partial |= node->total_short;
        /* A task that runs another while it waits has that one's time in its own total. */
        if (is_inside_another(outermost, (uintptr_t)tree, extent->path, extent)) {
            struct figures whole = node->figures;
            node->figures = (struct figures){0};
            figures_merge(&node->figures, &whole, true);
            figures_clear(&whole);
        }
    }
    g_free(hosts);
}
