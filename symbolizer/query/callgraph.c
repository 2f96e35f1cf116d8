#include "symbolizer/query/callgraph.h"

#include "symbolizer/base/pairs.h"

struct vertex {
    GSList *edges; /* struct node */
    max_align_t facts[];
};

struct callgraph {
    GHashTable *vertices;
    size_t facts_bytes;
};

static void vertex_free(void *data)
{
    struct vertex *vertex = data;
    g_slist_free(vertex->edges);
    g_free(vertex);
}

static struct vertex *vertex_of(struct callgraph *graph, const struct function *function)
{
    return pairs_value(graph->vertices, PAIR(function, 0), sizeof(struct vertex) + graph->facts_bytes);
}

struct callgraph *callgraph_new(const struct tree *tree, size_t facts_bytes)
{
    struct callgraph *graph = g_new(struct callgraph, 1);
    *graph = (struct callgraph){pairs_new(vertex_free), facts_bytes};
    FOR_EACH (struct node, node, tree->nodes) {
        if (node_is(node, DUMP_NODE_UNSPLIT)) {
            struct vertex *caller = vertex_of(graph, node->caller);
            caller->edges = g_slist_prepend(caller->edges, node);
        }
    }
    return graph;
}

void callgraph_free(struct callgraph *graph)
{
    g_hash_table_unref(graph->vertices);
    g_free(graph);
}

void *callgraph_facts(struct callgraph *graph, const struct function *function)
{
    return vertex_of(graph, function)->facts;
}

void callgraph_flow(struct callgraph *graph, callgraph_step *step)
{
    GList *waiting = g_hash_table_get_values(graph->vertices);
    while (waiting) {
        const struct vertex *caller = waiting->data;
        waiting = g_list_delete_link(waiting, waiting);
        for (const GSList *link = caller->edges; link; link = link->next) {
            const struct node *edge = link->data;
            struct vertex *callee = vertex_of(graph, edge->function);
            if (step(caller->facts, edge, callee->facts))
                waiting = g_list_prepend(waiting, callee);
        }
    }
}
