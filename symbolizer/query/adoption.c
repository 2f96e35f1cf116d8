#include "symbolizer/query/adoption.h"

#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/model/spread.h"
#include "symbolizer/query/filter.h"

static bool is_adoption(const struct function *function)
{
    return function && function->giver;
}

static bool has_adoptions(const struct tree *tree)
{
    FOR_EACH (struct node, node, tree->nodes)
        if (is_adoption(node->function) || is_adoption(node->caller))
            return true;
    return false;
}

/* Where recursion is folded, a call may be in a node that lies under another adoption than it ran under. The
 * edges are right all the same, but a filter goes by the path. */
static void mark_mixed_folds(const struct tree *tree)
{
    struct fold {
        const struct function *adoption; /* the nearest */
        unsigned top;                    /* of its run of repeats */
        bool is_mixed;
    };
    g_autofree struct fold *folds = SCRATCH_NEW(struct fold, tree->nodes->len);
    FOR_EACH (const struct node, node, tree->nodes) {
        const struct fold *above = !node->parent ? NULL : &folds[node->parent->id];
        bool goes_on = above && (node->flags & node->parent->flags & DUMP_NODE_REPEAT);
        folds[node->id].adoption = is_adoption(node->function) || !above ? node->function : above->adoption;
        folds[node->id].top = goes_on ? above->top : node->id;
        folds[folds[node->id].top].is_mixed |=
            folds[node->id].adoption != folds[folds[node->id].top].adoption;
    }
    FOR_EACH (struct node, node, tree->nodes)
        node->figures.partial |= folds[folds[node->id].top].is_mixed;
}

/* An unsplit node knows only its caller's function, which may have several nodes. */
struct worker {
    struct node *node;
    bool has_several, has_adopted, is_adopted;
};

static struct worker *worker_of(GHashTable *workers, const struct function *function)
{
    return PAIRS_VALUE(struct worker, workers, function, 0);
}

static void drop_unsplit_adoptions(const struct tree *tree)
{
    g_autoptr(GHashTable) workers = pairs_new(g_free);
    FOR_EACH (struct node, node, tree->nodes) {
        if (is_adoption(node->caller))
            worker_of(workers, node->function)->is_adopted = true;
        if (!node_is(node, DUMP_NODE_CUT | DUMP_NODE_UNSPLIT) || is_adoption(node->function))
            continue;
        struct worker *worker = worker_of(workers, node->function);
        worker->has_several = worker->node != NULL;
        worker->node = node;
    }
    FOR_EACH (struct node, node, tree->nodes) {
        if (node_is(node, DUMP_NODE_UNSPLIT) && is_adoption(node->function)) {
            worker_of(workers, node->caller)->has_adopted = true;
            filter_fold_into(node, worker_of(workers, node->caller)->node);
        }
    }
    static const unsigned kind = DUMP_NODE_UNSPLIT | DUMP_NODE_FUNCTION_NESTED | DUMP_NODE_EDGE_NESTED;
    FOR_EACH (struct node, node, tree->nodes) {
        const struct worker *worker =
            node_is(node, DUMP_NODE_CUT | DUMP_NODE_UNSPLIT) ? worker_of(workers, node->function) : NULL;
        /* Edges that become one may have been nested in each other. */
        if (worker && ((worker->has_adopted && worker->has_several) ||
                       (worker->is_adopted && (node->flags & kind) == (kind & ~DUMP_NODE_EDGE_NESTED))))
            node->figures.partial = true;
    }
}

static bool is_in_span(const struct node *node)
{
    return is_adoption(node->function) && node->function->giver->kind == DUMP_KIND_SPAN;
}

static void drop_adoptions(const struct tree *tree)
{
    drop_unsplit_adoptions(tree);
    FOR_EACH_BACKWARDS (struct node, node, tree->nodes)
        if (is_adoption(node->function) && !node->dropped && !is_in_span(node))
            filter_fold_into(node, node->parent);
}

struct grafter {
    struct tree *tree;
    GPtrArray *hosts;
    GHashTable *scaffolds; /* adoption function -> the last node of its path */
};

static struct node *append(struct grafter *grafter, struct node *node, struct node *host)
{
    g_ptr_array_add(grafter->hosts, host);
    return tree_append(grafter->tree, node);
}

static struct node *scaffold_for(struct grafter *grafter, const struct function *adoption)
{
    GSList *missing = NULL;
    for (; adoption && !g_hash_table_contains(grafter->scaffolds, adoption); adoption = adoption->above)
        missing = g_slist_prepend(missing, (void *)adoption);
    struct node *last = g_hash_table_lookup(grafter->scaffolds, adoption);
    for (; missing; missing = g_slist_delete_link(missing, missing)) {
        const struct function *step = missing->data;
        struct node node = {.function = step->giver,
                            .caller = step->above ? step->above->giver : NULL,
                            .parent = last,
                            .is_scaffold = true};
        last = append(grafter, g_memdup2(&node, sizeof node), NULL);
        g_hash_table_insert(grafter->scaffolds, (void *)step, last);
    }
    return last;
}

static void graft_node(struct grafter *grafter, struct node *node)
{
    struct node *host = node->parent;
    if (is_adoption(node->caller) && !is_adoption(node->function)) {
        struct node *giver = scaffold_for(grafter, node->caller);
        node->caller = node->caller->giver;
        node->adopted = true;
        if (node_is(node, DUMP_NODE_UNSPLIT))
            giver->flags |= DUMP_NODE_CUT;
        else
            node->parent = giver;
    } else if (is_adoption(node->function)) {
        node->flags &= ~(unsigned)DUMP_NODE_CUT;
        /* A span, like a zone, has the time of the code in its scope. */
        if (!node->dropped)
            filter_fold_into(node, scaffold_for(grafter, node->function));
    }
    append(grafter, node, host);
}

/* From the nearest adoption on, the stack is the giver's. */
static void move_slow_call(struct grafter *grafter, struct slow_call *call)
{
    for (unsigned i = 0; i < call->stack_count; i++) {
        if (!is_adoption(call->stack[i]->function))
            continue;
        call->depth = i;
        for (const struct node *at = scaffold_for(grafter, call->stack[i]->function); at; at = at->parent)
            if (call->depth++ < DUMP_SLOW_STACK)
                call->stack[call->depth - 1] = at;
        call->stack_count = MIN(call->depth, DUMP_SLOW_STACK);
        return;
    }
}

/* Where two spreads become one, nobody knows which threads or ranks had a part in both. */
void adoption_move_spreads(struct profile *profile, GArray *spreads, bool is_of_ranks)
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
        if (PAIRS_GET(seen, spread->function, spread->caller)) {
            struct edge *edge = profile_edge(profile, spread->caller, spread->function);
            *(is_of_ranks ? &edge->ranks_unknown : &edge->spread_unknown) = true;
        }
        PAIRS_PUT(seen, spread->function, spread->caller, spreads);
    }
}

struct node **adoption_graft(struct tree *tree, bool is_filtered)
{
    if (!has_adoptions(tree))
        return NULL;
    if (is_filtered)
        mark_mixed_folds(tree);
    drop_adoptions(tree);

    /* The nodes go back in one by one, so that each scaffold comes before what hangs under it. */
    gsize count;
    g_autofree struct node **nodes = (struct node **)g_ptr_array_steal(tree->nodes, &count);
    g_autoptr(GHashTable) scaffolds = g_hash_table_new(NULL, NULL);
    struct grafter grafter = {tree, g_ptr_array_new(), scaffolds};
    for (gsize i = 0; i < count; i++)
        graft_node(&grafter, nodes[i]);
    FOR_EACH (struct slow_call, call, tree->slow_calls)
        move_slow_call(&grafter, call);
    return (struct node **)g_ptr_array_free(grafter.hosts, FALSE);
}
