#include "symbolizer/analysis/callgraph.h"

struct vertex {
    GSList *edges; /* struct call_node */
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
    struct vertex *vertex = g_hash_table_lookup(graph->vertices, function);
    if (!vertex) {
        vertex = g_malloc0(sizeof *vertex + graph->facts_bytes);
        g_hash_table_insert(graph->vertices, (void *)function, vertex);
    }
    return vertex;
}

struct callgraph *callgraph_new(const GArray *tree, size_t facts_bytes)
{
    struct callgraph *graph = g_new(struct callgraph, 1);
    *graph = (struct callgraph){g_hash_table_new_full(NULL, NULL, NULL, vertex_free), facts_bytes};
    for (int i = 0; i < calltree_size(tree); i++) {
        struct call_node *node = calltree_at(tree, i);
        if (node->flags & DUMP_NODE_UNSPLIT) {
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
            const struct call_node *edge = link->data;
            struct vertex *callee = vertex_of(graph, edge->function);
            if (step(caller->facts, edge, callee->facts))
                waiting = g_list_prepend(waiting, callee);
        }
    }
}
