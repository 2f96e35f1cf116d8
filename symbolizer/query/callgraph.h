/* The graph of a thread's unsplit edges. Their paths were not recorded, but each began at a cut node, so
 * what holds at all the cut nodes that can reach a function holds for all its unsplit calls. The
 * filters start such facts at the cut nodes and let them flow. */
#ifndef CYGPROF_QUERY_CALLGRAPH_H
#define CYGPROF_QUERY_CALLGRAPH_H

#include "symbolizer/model/profile.h"

typedef struct callgraph callgraph_t;

/* Each function gets `facts_bytes` of zeroed facts. */
struct callgraph *callgraph_new(const struct tree *tree, size_t facts_bytes);
void callgraph_free(struct callgraph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(callgraph_t, callgraph_free)

/* NULL stands for the caller of the top functions. */
void *callgraph_facts(struct callgraph *graph, const struct function *function);

/* Carries facts along one edge, and returns whether the callee's changed. They may change only a few times.
 */
typedef bool callgraph_step(const void *caller_facts, const struct node *edge, void *callee_facts);

void callgraph_flow(struct callgraph *graph, callgraph_step *step);

#endif
