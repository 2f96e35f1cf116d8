#include "symbolizer/explain/incidents.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/pairs.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/explain/roles.h"

/* Of a call that is not an outlier, and of the waits of an edge. */
static const double LEAST_NS = 1e6;
static const double LEAST_PHASE_SHARE = 0.01; /* of its process's time */

/* Calls that are made once by each of several threads differ more than the calls of a loop. */
static const double THREAD_OVER_P50 = 10;

/* A batch, or a connection, makes this many calls of the request that stalled. */
enum { BATCH_CALLS = 20 };

/* Only the longest calls are set against those of other threads. */
enum { ECHOES_SOUGHT = 256 };

/* Of an outlier's extra time. A command with less is only one of the things that it did. */
static const double COMMAND_SHARE = 0.25;

/* Two callees that take turns are only an `if` and its `else`. */
enum { LEAST_COMMANDS = 3 };

enum kind { KIND_NONE, KIND_OUTLIER, KIND_COMMAND, KIND_INTERRUPTION, KIND_PHASE, KIND_CHOSEN };

/* A slow call among those around it. */
struct nest {
    const struct slow_call *call;
    struct nest *outer;
    enum kind kind;
    bool is_covered; /* by a row further out */
    bool holds_row;
    struct nest *outlier; /* the row around it, unless a command lies between them */
    bool is_command;      /* of that row */
    double commands_ns;   /* of an outlier */

    /* The rows inside it: their time beyond typical calls, and the longest. */
    double inner_ns;
    const struct nest *longest;
};

struct sorter {
    const struct role *roles;
    struct nest *nests; /* each after those around it */
    unsigned count;
};

static int outermost_first(const void *a, const void *b)
{
    const struct slow_call *one = ((const struct nest *)a)->call, *other = ((const struct nest *)b)->call;
    int order = NUMBER_ORDER((uintptr_t)one->process, (uintptr_t)other->process);
    order = order ? order : NUMBER_ORDER(one->tid, other->tid);
    order = order ? order : NUMBER_ORDER(one->start_ns, other->start_ns);
    order = order ? order : NUMBER_ORDER(other->end_ns, one->end_ns);
    return order ? order : NUMBER_ORDER(one->depth, other->depth);
}

static void nest_calls(struct sorter *sorter, const GPtrArray *calls)
{
    for (unsigned i = 0; i < calls->len; i++)
        if (!((const struct slow_call *)calls->pdata[i])->number)
            sorter->nests[sorter->count++].call = calls->pdata[i];
    if (sorter->count)
        qsort(sorter->nests, sorter->count, sizeof *sorter->nests, outermost_first);
    for (unsigned i = 1; i < sorter->count; i++) {
        struct nest *outer = &sorter->nests[i - 1];
        while (outer && !explain_contains(outer->call, sorter->nests[i].call))
            outer = outer->outer;
        sorter->nests[i].outer = outer;
    }
}

static double excess_of(const struct slow_call *call)
{
    double p50_ns = explain_p50_ns(call->path);
    return slow_call_ns(call) - (slow_call_ns(call) >= OUTLIER_OVER_P50 * p50_ns ? p50_ns : 0);
}

static double idle_in(const struct sorter *sorter, const struct slow_call *call)
{
    return sorter->roles[call->path->id].holds_poll_idle ? call->poll_ns : call->blocked_ns;
}

static enum kind kind_of(const struct sorter *sorter, const struct nest *nest)
{
    const struct slow_call *call = nest->call;
    const struct role *role = &sorter->roles[call->path->id];
    double ns = slow_call_ns(call), share = nest->inner_ns / fmax(excess_of(call), 1);
    double calls = (double)call->path->figures.calls;
    double inner_calls = nest->longest ? (double)nest->longest->call->path->figures.calls : 0;
    if (ns >= (role->round ? OUTLIER_OVER_P50 : THREAD_OVER_P50) * explain_p50_ns(call->path)) {
        /* A turn of the loop is the row only for a stall that is in no call of its own. */
        if (role->holds_idle && (share >= 0.5 || idle_in(sorter, call) > ns / 10))
            return KIND_NONE;
        bool is_batch =
            calls < ROUTINE_CALLS && inner_calls >= BATCH_CALLS * calls && share >= 0.5 && !role->interrupts;
        return is_batch ? KIND_NONE : KIND_OUTLIER;
    }
    if (!role->interrupts || role->holds_idle || ns < LEAST_NS)
        return KIND_NONE;
    /* It may only pass on a rarer command, or be a second routine. */
    bool has_better =
        nest->longest && (nest->longest->kind == KIND_OUTLIER ? slow_call_ns(nest->longest->call) >= ns / 2
                                                              : inner_calls < calls && share >= 0.5);
    return has_better ? KIND_NONE : KIND_INTERRUPTION;
}

static void find_incidents(const struct sorter *sorter)
{
    for (unsigned i = sorter->count; i-- > 0;) {
        struct nest *nest = &sorter->nests[i], *outer = nest->outer;
        nest->kind = kind_of(sorter, nest);
        const struct nest *longest = nest->kind ? nest : nest->longest;
        if (!outer || !longest)
            continue;
        outer->inner_ns += nest->kind ? excess_of(nest->call) : nest->inner_ns;
        if (!outer->longest || slow_call_ns(longest->call) > slow_call_ns(outer->longest->call))
            outer->longest = longest;
    }
    for (struct nest *nest = sorter->nests; nest < sorter->nests + sorter->count; nest++) {
        nest->is_covered = nest->outer && (nest->outer->is_covered || nest->outer->kind);
        nest->kind = nest->is_covered ? KIND_NONE : nest->kind;
    }
}

static double overlap_ns(const struct slow_call *one, const struct slow_call *other)
{
    double shift_ns =
        other->process->start_unix_ns - one->process->start_unix_ns + other->paused_ns - one->paused_ns;
    return fmin(one->end_ns, other->end_ns + shift_ns) - fmax(one->start_ns, other->start_ns + shift_ns);
}

static bool always_waits(const struct slow_call *call)
{
    const struct figures *figures = &call->path->figures;
    return slow_call_is_wait(call) && figures->total_off.waits >= MAX(figures->calls / 2, 2);
}

static int longest_first(const void *a, const void *b)
{
    return NUMBER_ORDER(slow_call_ns((*(struct nest *const *)b)->call),
                        slow_call_ns((*(struct nest *const *)a)->call));
}

/* One stall may show in two threads. A client that always waits for its answer only echoes the server's row,
 * and a thread with no routine of its own that holds a request up is told of by the request's. */
static void merge_echoes(const struct sorter *sorter)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (unsigned i = 0; i < sorter->count; i++)
        if (sorter->nests[i].kind && slow_call_ns(sorter->nests[i].call) >= LEAST_NS)
            g_ptr_array_add(rows, &sorter->nests[i]);
    g_ptr_array_sort(rows, longest_first);
    unsigned count = MIN(rows->len, ECHOES_SOUGHT);
    for (unsigned i = 0; i < count * count; i++) {
        struct nest *waiter = rows->pdata[i / count], *other = rows->pdata[i % count];
        const struct slow_call *call = waiter->call;
        if (waiter == other || waiter->kind != KIND_OUTLIER || !other->kind || always_waits(other->call) ||
            overlap_ns(call, other->call) < 0.8 * slow_call_ns(call))
            continue;
        const struct role *top = &sorter->roles[sorter->roles[other->call->path->id].top->id];
        if (always_waits(call) && overlap_ns(call, other->call) >= 0.8 * slow_call_ns(other->call))
            waiter->kind = KIND_NONE;
        else if (other->kind == KIND_INTERRUPTION &&
                 call->blocked_ns + call->preempted_ns > slow_call_ns(call) / 2 &&
                 other->call->path->figures.calls == top->busiest_calls &&
                 slow_call_ns(call) > slow_call_ns(other->call) / 4)
            other->kind = KIND_PHASE;
        else
            continue;
        waiter->holds_row = true;
    }
}

/* The outermost long calls below a thread's first function, or that one if there is nothing else to show. */
static void find_phases(const struct sorter *sorter)
{
    for (struct nest *nest = sorter->nests; nest < sorter->nests + sorter->count; nest++) {
        const struct slow_call *call = nest->call;
        const struct nest *outer = nest->outer;
        nest->is_covered |=
            outer && (outer->is_covered || (outer->kind == KIND_PHASE && outer->call->path->parent));
        if (nest->kind || nest->is_covered || nest->holds_row || sorter->roles[call->path->id].holds_idle ||
            slow_call_ns(call) < fmax(LEAST_NS, LEAST_PHASE_SHARE * call->process->wall_ns))
            continue;
        bool is_wrapper = nest->longest && (!call->path->parent || sorter->roles[call->path->id].round);
        nest->kind = is_wrapper ? KIND_NONE : KIND_PHASE;
        if (outer && outer->kind == KIND_PHASE)
            nest->outer->kind = KIND_NONE;
    }
}

/* Whether a path picks one of several callees in each of its calls, as a server picks a command. The callees
 * that it does not always call are then enough for all its calls, and only one can have over half of those.
 */
static bool is_dispatcher(const struct tree_links *links, const struct node *path)
{
    uint64_t calls = path->figures.finished.count, favourite = 0, others = 0;
    unsigned commands = 0;
    for (const struct node *callee = links[path->id].first_callee; callee;
         callee = links[callee->id].next_sibling) {
        uint64_t own = callee->figures.calls;
        if (!own || own >= calls || retirement_left_gaps(&callee->function->retirement))
            continue;
        if (own > calls / 2) {
            favourite = MAX(favourite, own);
        } else {
            others = number_add(others, own);
            commands++;
        }
    }
    return calls >= ROUTINE_CALLS && commands + (favourite > 0) >= LEAST_COMMANDS &&
           number_add(favourite, others) >= calls;
}

/* A dispatcher's favourite callee is no command: a check that most requests pass looks just like it. */
static bool is_command(const struct tree_links *links, const struct node *path)
{
    return path->parent && path->figures.calls <= path->parent->figures.calls / 2 &&
           is_dispatcher(links, path->parent);
}

/* The calls above a dispatcher are the same for every request, so a command's name says more. An outlier
 * gives way to the outermost commands in it if they took half of its extra time. */
static void give_way_to_commands(const struct sorter *sorter, const struct tree *tree)
{
    g_autofree struct tree_links *links = tree_links(tree);
    struct nest *end = sorter->nests + sorter->count;
    for (struct nest *nest = sorter->nests; nest < end; nest++) {
        if (!nest->outer || nest->outer->is_command)
            continue;
        double ns = slow_call_ns(nest->call);
        nest->outlier = nest->outer->kind == KIND_OUTLIER ? nest->outer : nest->outer->outlier;
        nest->is_command = nest->outlier && ns >= COMMAND_SHARE * excess_of(nest->outlier->call) &&
                           is_command(links, nest->call->path);
        if (nest->is_command)
            nest->outlier->commands_ns += ns;
    }
    for (struct nest *nest = sorter->nests; nest < end; nest++)
        if (nest->is_command && nest->outlier->commands_ns >= excess_of(nest->outlier->call) / 2) {
            nest->outlier->kind = KIND_NONE;
            nest->kind = KIND_COMMAND;
        }
}

/* The chosen calls that are incidents, then the outermost of the others that share no time with those. */
static void choose_by_name(const struct sorter *sorter, const struct query *query)
{
    for (unsigned i = 0; i < sorter->count; i++)
        sorter->nests[i].holds_row = false;
    for (unsigned i = sorter->count; i-- > 0;) {
        struct nest *nest = &sorter->nests[i];
        const struct node *path = nest->call->path;
        bool is_chosen = !nest->holds_row && query_chooses(query, path->caller, path->function);
        bool is_incident = is_chosen && nest->kind;
        nest->kind = is_chosen ? KIND_CHOSEN : KIND_NONE;
        if (nest->outer)
            nest->outer->holds_row |= nest->holds_row || is_incident;
    }
    for (struct nest *nest = sorter->nests; nest < sorter->nests + sorter->count; nest++) {
        nest->is_covered = nest->outer && (nest->outer->is_covered || nest->outer->kind);
        nest->kind = nest->is_covered ? KIND_NONE : nest->kind;
    }
}

bool verdict_is_notable(const struct verdict *verdict)
{
    /* Any machine takes the CPU away for a while, and a virtual one does not always say so. */
    static const double least_ns[] = {
        [CAUSE_UNKNOWN] = 25e6, [CAUSE_PREEMPTED] = 25e6,  [CAUSE_CPU] = NOTABLE_CPU_NS,
        [CAUSE_BLOCKED] = 1e6,  [CAUSE_PAGE_FAULTS] = 1e6, [CAUSE_MORE_CALLS] = 1e6};
    return excess_of(verdict->call) >= least_ns[verdict->cause];
}

static int slowest_first(const void *a, const void *b)
{
    return slow_call_order(((const struct verdict *)a)->call, ((const struct verdict *)b)->call);
}

/* The functions that have held a lock which others waited for. */
static bool *find_holders(const struct profile *profile)
{
    bool *holds = SCRATCH_NEW(bool, profile->functions->len);
    FOR_EACH (const struct edge, edge, profile->edges)
        FOR_EACH_ROW (const struct waited, waited, edge->figures.waits)
            if (waited->subject.holder && waited->max_ns >= LEAST_NS)
                holds[waited->subject.holder->id] = true;
    return holds;
}

/* The function in its outline that has, or NULL. */
static const struct function *holder_in(const struct verdict *verdict, const bool *holds)
{
    FOR_EACH_ROW (const struct step, step, verdict->outline)
        if (holds[step->path->function->id] && step->total_ns >= LEAST_NS)
            return step->path->function;
    return NULL;
}

static bool is_blamed(const GArray *incidents, const struct function *holder)
{
    FOR_EACH_ROW (const struct verdict, verdict, incidents)
        if (verdict->call->wait.holder == holder)
            return true;
    return false;
}

static void explain_rows(struct incidents *slow, const struct sorter *sorter, const struct profile *profile)
{
    g_autoptr(explainer_t) explainer = explainer_new(&profile->tree);
    const struct nest *end = sorter->nests + sorter->count;
    g_autofree bool *holds = find_holders(profile);
    bool any_notable = false;
    for (const struct nest *nest = sorter->nests; nest < end; nest++) {
        if (!nest->kind || nest->kind == KIND_PHASE)
            continue;
        struct verdict verdict = explain_call(explainer, nest->call);
        verdict.around = nest->kind == KIND_COMMAND ? nest->outlier->call : NULL;
        any_notable |= verdict_is_notable(&verdict);
        g_array_append_val(slow->incidents, verdict);
    }
    for (const struct nest *nest = sorter->nests; nest < end; nest++) {
        if (nest->kind != KIND_PHASE || (any_notable && nest->inner_ns > slow_call_ns(nest->call) / 2))
            continue;
        struct verdict verdict = explain_call(explainer, nest->call);
        /* A call that held others up is a row, unless one of theirs names it already. */
        const struct function *holder = holder_in(&verdict, holds);
        verdict.is_phase = !holder;
        if (holder && is_blamed(slow->incidents, holder))
            verdict_clear(&verdict);
        else
            g_array_append_val(any_notable && !holder ? slow->phases : slow->incidents, verdict);
    }
    g_array_sort(slow->incidents, slowest_first);
    g_array_sort(slow->phases, slowest_first);
}

static int idlest_first(const void *a, const void *b)
{
    return NUMBER_ORDER(((const struct wait *)b)->idle_ns, ((const struct wait *)a)->idle_ns);
}

static GArray *find_waits(const struct profile *profile, const struct query *query, const struct role *roles)
{
    GArray *waits = ARRAY_NEW(wait, NULL);
    g_autoptr(GHashTable) numbers = pairs_new_for_rows();
    FOR_EACH (const struct node, path, profile->tree.nodes) {
        if (roles[path->id].idle_ns < LEAST_NS || !query_chooses(query, path->caller, path->function))
            continue;
        /* A path that --under has cut loose has no such edge, and waits only as part of some work. */
        struct edge *edge = PAIRS_GET(profile->edge_index, path->caller, path->function);
        if (!edge)
            continue;
        unsigned row = pairs_row(numbers, waits, (uintptr_t)edge);
        struct wait *wait = &g_array_index(waits, struct wait, row);
        wait->edge = edge;
        wait->idle_ns += roles[path->id].idle_ns;
        wait->count = number_add(wait->count, path->figures.self_off.waits);
    }
    g_array_sort(waits, idlest_first);
    return waits;
}

struct incidents *incidents_find(const struct profile *profile, const struct query *query)
{
    g_autofree struct role *roles = roles_find(profile);
    g_autofree struct nest *nests = SCRATCH_NEW(struct nest, profile->tree.slow_calls->len);
    struct sorter sorter = {roles, nests, 0};
    nest_calls(&sorter, profile->tree.slow_calls);
    find_incidents(&sorter);
    if (query->function || query->parent) {
        choose_by_name(&sorter, query);
    } else {
        merge_echoes(&sorter);
        find_phases(&sorter);
        give_way_to_commands(&sorter, &profile->tree);
    }
    struct incidents slow = {ARRAY_NEW(verdict, verdict_clear), ARRAY_NEW(verdict, verdict_clear),
                             find_waits(profile, query, roles)};
    explain_rows(&slow, &sorter, profile);
    return g_memdup2(&slow, sizeof slow);
}

void incidents_free(struct incidents *slow)
{
    g_array_unref(slow->incidents);
    g_array_unref(slow->phases);
    g_array_unref(slow->waits);
    g_free(slow);
}
