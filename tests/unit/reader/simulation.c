#include "tests/unit/reader/simulation.h"

#include "symbolizer/base/scratch.h"

enum { CALLS = 300 };

struct recorder {
    draft_t *draft;
    struct dump_thread *thread;
    const struct simulated_call *calls;
    struct dump_node **nodes; /* of each call */
    dump_ref functions[SIMULATED_FUNCTIONS];
    unsigned room;
};

GArray *simulation_new(GRand *random)
{
    /* Few callees each make for much recursion along the same edges. */
    int callees[SIMULATED_FUNCTIONS][3], fan_out = g_rand_int_range(random, 1, 4);
    for (int i = 0; i < SIMULATED_FUNCTIONS * 3; i++)
        callees[i / 3][i % 3] = g_rand_int_range(random, 0, SIMULATED_FUNCTIONS);
    double leaving = g_rand_double_range(random, 0.4, 0.6);
    GArray *all = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct simulated_call)), CALLS);
    struct simulated_call *calls = (struct simulated_call *)all->data;
    for (int i = 0, open = SIMULATED_NONE; i < CALLS; open = i++) {
        while (open != SIMULATED_NONE && g_rand_double(random) < leaving)
            open = calls[open].caller;
        calls[i].caller = open;
        calls[i].function = open == SIMULATED_NONE
                                ? g_rand_int_range(random, 0, 3)
                                : callees[calls[open].function][g_rand_int_range(random, 0, fan_out)];
        calls[i].ticks = calls[i].self_ticks = g_rand_int_range(random, 1, 1000);
    }
    for (int i = CALLS - 1; i >= 0; i--)
        if (calls[i].caller != SIMULATED_NONE)
            calls[calls[i].caller].ticks += calls[i].ticks;
    return all;
}

static int calling_function(const struct recorder *recorder, int call)
{
    int caller = recorder->calls[call].caller;
    return caller == SIMULATED_NONE ? SIMULATED_NONE : recorder->calls[caller].function;
}

static unsigned nesting_of(const struct recorder *recorder, int call)
{
    unsigned flags = 0;
    for (int above = recorder->calls[call].caller; above != SIMULATED_NONE;
         above = recorder->calls[above].caller)
        if (recorder->calls[above].function == recorder->calls[call].function) {
            flags |= DUMP_NODE_FUNCTION_NESTED;
            if (calling_function(recorder, above) == calling_function(recorder, call))
                flags |= DUMP_NODE_EDGE_NESTED;
        }
    return flags;
}

static struct dump_node *parent_of(const struct recorder *recorder, const struct dump_node *node)
{
    return node->parent ? draft_at(recorder->draft, node->parent) : NULL;
}

static struct dump_node *find(const struct recorder *recorder, dump_ref parent, dump_ref function,
                              unsigned mask, unsigned flags)
{
    for (dump_ref ref = recorder->thread->nodes; ref;) {
        struct dump_node *node = draft_at(recorder->draft, ref);
        if (node->parent == parent && node->function == function && (node->flags & mask) == flags)
            return node;
        ref = node->older;
    }
    return NULL;
}

/* The node for the edge from `from`'s function, looking up the path while nodes have the flag `within`,
 * and with `and_next` at one more. */
static struct dump_node *edge_above(const struct recorder *recorder, struct dump_node *from,
                                    dump_ref function, unsigned within, bool and_next)
{
    for (struct dump_node *node = from; node; node = parent_of(recorder, node)) {
        const struct dump_node *parent = parent_of(recorder, node);
        bool inside = node->flags & within;
        if ((inside || and_next) && parent && parent->function == from->function &&
            node->function == function)
            return node;
        if (!inside)
            break;
    }
    return NULL;
}

static struct dump_node *node_for(struct recorder *recorder, int call)
{
    int caller = recorder->calls[call].caller;
    struct dump_node *from = caller == SIMULATED_NONE ? NULL : recorder->nodes[caller];
    dump_ref function = recorder->functions[recorder->calls[call].function];
    unsigned flags = nesting_of(recorder, call);
    struct dump_node *node = NULL;
    if (!from || !(from->flags & DUMP_NODE_UNSPLIT)) {
        node = find(recorder, draft_ref(recorder->draft, from), function, DUMP_NODE_UNSPLIT, 0);
        if (!node)
            node = edge_above(recorder, from, function, DUMP_NODE_REPEAT, false);
        if (!node && recorder->room) {
            recorder->room--;
            node = draft_node(recorder->draft, recorder->thread, from, function);
            node->flags = flags | (edge_above(recorder, from, function, DUMP_NODE_FUNCTION_NESTED, true)
                                       ? DUMP_NODE_REPEAT
                                       : 0);
        }
        if (!node && from)
            from->flags |= DUMP_NODE_CUT;
    }
    if (!node)
        node = find(recorder, from ? from->function : 0, function, ~0U, flags | DUMP_NODE_UNSPLIT);
    if (!node) {
        node = draft_node(recorder->draft, recorder->thread, NULL, function);
        node->parent = from ? from->function : 0;
        node->flags = flags | DUMP_NODE_UNSPLIT;
    }
    return node;
}

draft_t *simulation_record(const GArray *calls, unsigned node_cap)
{
    g_autofree struct dump_node **nodes = SCRATCH_NEW(struct dump_node *, calls->len);
    struct recorder recorder = {.draft = draft_new(),
                                .calls = (struct simulated_call *)calls->data,
                                .nodes = nodes,
                                .room = node_cap};
    recorder.thread = draft_thread(recorder.draft, "main");
    for (int i = 0; i < SIMULATED_FUNCTIONS; i++)
        recorder.functions[i] = draft_function(recorder.draft, (char[]){'f', (char)('0' + i), '\0'});
    for (int i = 0; i < (int)calls->len; i++) {
        nodes[i] = node_for(&recorder, i);
        nodes[i]->calls++;
        nodes[i]->self_ticks += (int64_t)recorder.calls[i].self_ticks;
        draft_finish(recorder.draft, nodes[i], recorder.calls[i].ticks);
    }
    return recorder.draft;
}
