#include "symbolizer/query/holders.h"

#include "symbolizer/base/scratch.h"
#include "symbolizer/model/tail.h"

enum { MOST_LEVELS = 64 };

static const double SURE_SHARE = 0.9;

/* A function's time, by the callers of its outermost calls. */
struct callers {
    double all_ns, most_ns;
    struct function *main; /* under which it has the most */
};

static bool is_standard(const struct function *function)
{
    return function->kind == DUMP_KIND_FUNCTION && g_str_has_prefix(function->symbol.name, "std::");
}

static void blame(const struct callers *callers, struct wait_subject *subject)
{
    struct function *function = subject->holder;
    for (int i = 0; function && is_standard(function) && i < MOST_LEVELS; i++) {
        const struct callers *own = &callers[function->id];
        function = own->most_ns >= SURE_SHARE * own->all_ns ? own->main : NULL;
    }
    if (function && !is_standard(function))
        subject->holder = function;
}

static void blame_in(const struct callers *callers, const struct figures *figures)
{
    FOR_EACH_ROW (struct waited, waited, figures->waits)
        blame(callers, &waited->subject);
    FOR_EACH_ROW (struct tail_sum, sum, figures->tail)
        blame(callers, &sum->subject);
}

void holders_blame_callers(const struct profile *profile)
{
    g_autofree struct callers *callers = SCRATCH_NEW(struct callers, profile->functions->len);
    FOR_EACH (const struct edge, edge, profile->edges) {
        struct callers *own = &callers[edge->function->id];
        own->all_ns += edge->outermost_ns;
        if (edge->outermost_ns > own->most_ns)
            *own = (struct callers){own->all_ns, edge->outermost_ns, edge->parent};
    }
    FOR_EACH (const struct function, function, profile->functions)
        blame_in(callers, &function->figures);
    FOR_EACH (const struct edge, edge, profile->edges)
        blame_in(callers, &edge->figures);
    FOR_EACH (const struct node, path, profile->tree.nodes)
        blame_in(callers, &path->figures);
    FOR_EACH (struct slow_call, call, profile->tree.slow_calls)
        blame(callers, &call->wait);
}
