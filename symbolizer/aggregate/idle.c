/* Finds the time in which threads waited for work. The dump says what each wait was for: a lock, a file or a
 * full socket is never idle. For the other waits it comes down to whether a request was under way.
 *
 * A thread's *loop* is a function that stays open, and a *round* is a call that the loop makes over and over.
 * A wait in a round belongs to a request, unless the round does nothing but wait, or the wait is how each
 * round gets its work. Where that is in doubt, the time is shown. */
#include <math.h>

#include "common/globs.h"
#include "symbolizer/aggregate/parts.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/base/text.h"
#include "symbolizer/symbols/names.h"

enum {
    /* A call that is made fewer times than this gives way, as a round, to one inside it that is made more. */
    MANY_CALLS = 10,
    MOST_THREADS_ALIKE = 100,
    LEAST_WAITS = 3,
    WAKING_NS = 50000,
    MOST_LEVELS = 64,
    MOST_SIBLINGS = 256,
    EVENT_KINDS = 1 << DUMP_WAIT_CONDITION | 1 << DUMP_WAIT_INPUT | 1 << DUMP_WAIT_ANY_EVENT,
    ALL_KINDS = (1 << DUMP_WAIT_KINDS) - 1,
};

enum ruling { RULING_NONE, RULING_IDLE, RULING_NOT_IDLE };

/* A path's waits of the kind in which it has spent most, among those that can be idle. */
struct claim {
    enum dump_wait_kind kind;
    /* Against the loop's other waits. It is 0 if a request was under way, and odd if none is anywhere near.
     */
    unsigned rank;
    double ns;
    uint64_t count;
    bool is_under_way; /* one of them is known not to have ended. Only top knows that */
};

/* The round in which a loop waits for work, or the loop itself. */
struct winner {
    const struct node *place;
    struct claim claim;
};

struct survey {
    const GPtrArray *paths;
    const struct tree_links *links;
    double *running_ns; /* by id, at and below each path; the last is that of all */
    struct claim *claims;
    struct winner *winners; /* by the loop's id; the last is for loops that have no hooks */
};

static uint64_t calls_of(const struct node *path)
{
    return path->figures.calls;
}

static unsigned slot_of_loop(const struct survey *survey, const struct node *loop)
{
    return loop ? loop->id : survey->paths->len;
}

static const struct node *loop_of(const struct node *path)
{
    return path->round ? path->round->parent : path;
}

static bool goes_round(const struct survey *survey, const struct node *path)
{
    uint64_t most = path->figures.self_off.waits;
    const struct node *callee = survey->links[path->id].first_callee;
    for (int i = 0; callee && i < MOST_SIBLINGS; callee = survey->links[callee->id].next_sibling, i++)
        most = MAX(most, calls_of(callee));
    return most / LEAST_WAITS >= calls_of(path);
}

/* What each thread or process calls once is its loop, unless that is all that a thread is started for. */
static bool is_repeated(const struct survey *survey, const struct node *path)
{
    if (calls_of(path) <=
        (path->parent ? MAX(calls_of(path->parent), 1) : MIN(path->threads, MOST_THREADS_ALIKE)))
        return false;
    return calls_of(path) > path->threads || !goes_round(survey, path);
}

static void find_rounds(const struct survey *survey)
{
    FOR_EACH (struct node, path, survey->paths) {
        const struct node *above = path->parent ? path->parent->round : NULL;
        /* A process that is started from a rare call has a life of its own. */
        if (above && path->begins_process && calls_of(above) < MANY_CALLS)
            above = NULL;
        bool is_better = !above || (calls_of(above) < MANY_CALLS && calls_of(path) >= MANY_CALLS);
        path->round = is_better && is_repeated(survey, path) ? path : above;
    }
}

static double own_running_ns(const struct node *path)
{
    const struct off_cpu *off = &path->figures.self_off;
    return fmax(path->figures.self_ns - off->blocked_ns - off->preempted_ns - off->unseen_ns, 0);
}

/* A wait for events that is still under way has no name, and nor has any in the oldest dumps. */
static struct claim waits_of(const struct node *path)
{
    struct claim kinds[DUMP_WAIT_KINDS] = {0};
    double unnamed_ns = path->figures.self_off.poll_ns;
    FOR_EACH_ROW (const struct waited, waited, path->figures.waits) {
        kinds[waited->subject.kind].ns += waited->ns;
        kinds[waited->subject.kind].count += waited->count;
        kinds[waited->subject.kind].is_under_way |= !waited->subject.call;
        unnamed_ns -= dump_wait_is_for_events(waited->subject.kind) ? waited->ns : 0;
    }
    enum dump_wait_kind event = DUMP_WAIT_ANY_EVENT;
    for (enum dump_wait_kind kind = DUMP_WAIT_CONDITION; kind < DUMP_WAIT_ANY_EVENT; kind++)
        event = kinds[kind].ns > kinds[event].ns ? kind : event;
    if (unnamed_ns >= 1) {
        kinds[event].ns += unnamed_ns;
        kinds[event].count += path->figures.waits ? 1 : path->figures.self_off.waits;
    }
    enum dump_wait_kind rest =
        kinds[DUMP_WAIT_END].ns > kinds[DUMP_WAIT_SLEEP].ns ? DUMP_WAIT_END : DUMP_WAIT_SLEEP;
    enum dump_wait_kind kind =
        kinds[event].count >= kinds[rest].count || kinds[event].ns >= kinds[rest].ns ? event : rest;
    kinds[kind].kind = kind;
    return kinds[kind];
}

/* The other calls that a round makes in the routine way, beside those that lead to the wait. */
struct company {
    bool any, any_before, any_later;
    double own_ns; /* the running time of the calls that lead to the wait */
};

static struct company company_of(const struct survey *survey, const struct node *wait)
{
    struct company company = {.own_ns = survey->running_ns[wait->id]};
    const struct node *level = wait;
    for (int depth = 0; level != wait->round && depth < MOST_LEVELS; level = level->parent, depth++) {
        company.own_ns += own_running_ns(level->parent);
        const struct node *other = survey->links[level->parent->id].first_callee;
        for (int i = 0; other && i < MOST_SIBLINGS; other = survey->links[other->id].next_sibling, i++) {
            if (other == level || calls_of(other) < calls_of(wait->round) / MANY_CALLS)
                continue;
            company.any = true;
            company.any_before |= other->id < level->id;
            company.any_later |= other->ended_ns > wait->ended_ns;
        }
    }
    return company;
}

/* In C++, even taking a job from a queue makes calls: those of the lock, the condition and the container. */
static bool calls_only_the_standard_library(const struct survey *survey, const struct node *round)
{
    const struct node *callee = survey->links[round->id].first_callee;
    for (int i = 0; callee && i < MOST_SIBLINGS; callee = survey->links[callee->id].next_sibling, i++)
        if (!callee->function->symbol.name || !g_str_has_prefix(callee->function->symbol.name, "std::"))
            return false;
    return !callee;
}

/* Whether the loop's work is done elsewhere, and the round is there to wait. */
static bool only_waits(const struct survey *survey, const struct node *wait, const struct claim *claim,
                       const struct company *company)
{
    const struct node *round = wait->round;
    double round_ns = survey->running_ns[round->id];
    unsigned loop = slot_of_loop(survey, round->parent);
    bool has_siblings = survey->links[loop].first_callee != round || survey->links[round->id].next_sibling;
    bool does_no_more = (!company->any && !survey->links[wait->id].first_callee) ||
                        (claim->kind == DUMP_WAIT_CONDITION && survey->links[round->id].next_sibling &&
                         calls_only_the_standard_library(survey, round));
    /* Waking up can cost more than a light job does. */
    bool is_bare = has_siblings && does_no_more && round_ns <= (double)claim->count * WAKING_NS;
    if (round_ns > survey->running_ns[loop] / 2 && !is_bare)
        return false;
    if (claim->kind >= DUMP_WAIT_INPUT)
        return true;
    return company->own_ns >= round_ns / 2 &&
           (claim->kind == DUMP_WAIT_CONDITION || claim->count >= MAX(calls_of(round) / 2, 2));
}

/* Whether each round asks for its work there, and then does it. A pool's worker and a request that queues for
 * a resource both begin with a condition, but only for the worker is that also the last thing that it does.
 */
static bool brings_work(const struct node *wait, const struct claim *claim, const struct company *company)
{
    if (calls_of(wait) < calls_of(wait->round) / 2 || !dump_wait_is_for_events(claim->kind))
        return false;
    if (claim->kind == DUMP_WAIT_ANY_EVENT)
        return true;
    return company->any && !company->any_before && (claim->kind == DUMP_WAIT_INPUT || !company->any_later);
}

/* Of a function that is not called over and over: whether it is the thread's loop, or stands for its life. */
static bool is_outside_requests(const struct survey *survey, const struct node *wait,
                                const struct claim *claim)
{
    const struct node *top = wait;
    for (int depth = 0; top->parent && !top->begins_process && depth < MOST_LEVELS; depth++)
        top = top->parent;
    bool is_event = dump_wait_is_for_events(claim->kind), calls_others = survey->links[wait->id].first_callee;
    bool is_lasting = is_event || claim->count >= LEAST_WAITS || claim->is_under_way;
    if (!wait->parent)
        return is_lasting || calls_others || claim->kind == DUMP_WAIT_END;
    /* Threads of all kinds may start in one function, as std::thread's do. One that is still waiting is
     * measured against its own share of that. */
    double share =
        isfinite(wait->ended_ns) ? 1 : fmin((double)wait->threads / fmax((double)top->threads, 1), 1);
    return claim->kind == DUMP_WAIT_ANY_EVENT ||
           (wait->figures.total_ns >= share * top->figures.total_ns / 2 && is_lasting);
}

static struct claim claim_of(const struct survey *survey, const struct node *wait)
{
    struct claim claim = waits_of(wait);
    if (!(claim.ns > 0))
        return claim;
    struct company company = wait->round ? company_of(survey, wait) : (struct company){0};
    bool is_apart =
        wait->round ? only_waits(survey, wait, &claim, &company) : is_outside_requests(survey, wait, &claim);
    if (is_apart || (wait->round && brings_work(wait, &claim, &company)))
        claim.rank = 2 * claim.kind + is_apart;
    return claim;
}

static bool recurs(const struct node *wait, const struct claim *claim)
{
    return wait->round || claim->count > MAX(calls_of(wait), 1);
}

/* A loop waits for work in one place. Its other waits are part of the work. */
static void find_winners(const struct survey *survey)
{
    FOR_EACH (const struct node, path, survey->paths) {
        const struct claim *claim = &survey->claims[path->id];
        struct winner *winner = &survey->winners[slot_of_loop(survey, loop_of(path))];
        if (claim->rank && recurs(path, claim) &&
            (claim->rank > winner->claim.rank ||
             (claim->rank == winner->claim.rank && claim->count > winner->claim.count)))
            *winner = (struct winner){path->round ? path->round : path, *claim};
    }
}

/* Whether the round is a whole connection, which waits for each of its many requests. Its loop must then wait
 * for the connections somewhere else. */
static bool is_connection(const struct survey *survey, const struct winner *winner, const struct node *loop)
{
    const struct node *round = winner->place;
    return round && round->round && winner->claim.count / LEAST_WAITS >= calls_of(round) &&
           survey->running_ns[round->id] > survey->running_ns[slot_of_loop(survey, loop)] / 2;
}

/* Threads of one function share a path, and one that only sleeps between its rounds may well do so in
 * several. */
static bool wins(const struct survey *survey, const struct node *wait, bool is_in_event_loop)
{
    const struct claim *claim = &survey->claims[wait->id];
    const struct winner *winner = &survey->winners[slot_of_loop(survey, loop_of(wait))];
    if (!claim->rank)
        return false;
    if (!recurs(wait, claim))
        return !is_in_event_loop;
    if (!dump_wait_is_for_events(claim->kind))
        return !dump_wait_is_for_events(winner->claim.kind) && !is_in_event_loop;
    return winner->place == (wait->round ? wait->round : wait) ||
           (claim->rank % 2 && is_connection(survey, winner, loop_of(wait)));
}

static void apply_globs(const struct profile *profile, const char *list, enum ruling *rulings)
{
    for (struct glob rest = glob_of(list), pattern; glob_next(&rest, &pattern);) {
        enum ruling ruling = *pattern.start == '-' ? RULING_NOT_IDLE : RULING_IDLE;
        pattern.start += *pattern.start == '-' || *pattern.start == '+';
        FOR_EACH (const struct function, function, profile->functions)
            if (function->symbol.name && pattern.start < pattern.end &&
                name_matches(pattern, function->symbol.name))
                rulings[function->id] = ruling;
    }
}

/* By function. The last pattern that matches decides, and the option comes after the variable. */
static enum ruling *find_rulings(const struct profile *profile, const struct query *query)
{
    enum ruling *rulings = SCRATCH_NEW(enum ruling, profile->functions->len);
    g_autofree char **settings = text_set_sorted(profile->settings);
    for (char **setting = settings; *setting; setting++)
        if (g_str_has_prefix(*setting, IDLE_SETTING))
            apply_globs(profile, *setting + sizeof IDLE_SETTING - 1, rulings);
    if (query->idle)
        apply_globs(profile, query->idle->typed, rulings);
    return rulings;
}

static double idle_ns_of(const struct node *path)
{
    const struct off_cpu *off = &path->figures.self_off;
    double ns = path->idle_kinds == ALL_KINDS     ? off->blocked_ns
                : path->idle_kinds == EVENT_KINDS ? off->poll_ns
                                                  : 0;
    FOR_EACH_ROW (const struct waited, waited, path->figures.waits)
        ns += path->idle_kinds == 1U << waited->subject.kind ? waited->ns : 0;
    /* A thread that is read while it sleeps or reads has not told the dump so. */
    return fmin(ns + (isfinite(path->ended_ns) ? 0 : off->unseen_ns), path->figures.self_ns);
}

/* Adds it to the totals above, once for each function and each edge. */
static void add_idle(struct profile *profile, struct node *wait, double ns)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (struct node *path = wait; path; path = path->adopted ? NULL : path->parent) {
        struct edge *edge = (struct edge *)profile_find_edge(profile, path->caller, path->function);
        struct figures *sums[] = {&path->figures, &path->function->figures, edge ? &edge->figures : NULL};
        for (size_t i = 0; i < G_N_ELEMENTS(sums) && sums[i]; i++) {
            sums[i]->self_off.idle_ns += path == wait ? ns : 0;
            sums[i]->total_off.idle_ns += g_hash_table_add(seen, sums[i]) ? ns : 0;
        }
    }
}

void aggregate_find_idle(struct profile *profile, const struct query *query)
{
    unsigned count = profile->tree.nodes->len;
    g_autofree struct tree_links *links = tree_links(&profile->tree);
    g_autofree double *running_ns = SCRATCH_NEW(double, count + 1);
    g_autofree struct claim *claims = SCRATCH_NEW(struct claim, count);
    g_autofree struct winner *winners = SCRATCH_NEW(struct winner, count + 1);
    g_autofree enum ruling *by_function = find_rulings(profile, query);
    struct survey survey = {profile->tree.nodes, links, running_ns, claims, winners};
    struct lineage {
        enum ruling ruling;
        bool is_handed_over, is_in_event_loop;
    };
    g_autofree struct lineage *lines = SCRATCH_NEW(struct lineage, count + 1);

    find_rounds(&survey);
    FOR_EACH_BACKWARDS (const struct node, path, survey.paths)
        running_ns[slot_of_loop(&survey, path->parent)] += running_ns[path->id] += own_running_ns(path);
    FOR_EACH (const struct node, path, survey.paths) {
        struct lineage *line = &lines[path->id];
        *line = lines[slot_of_loop(&survey, path->parent)];
        line->ruling = by_function[path->function->id] ? by_function[path->function->id] : line->ruling;
        line->is_handed_over |= path->adopted || path->function->kind == DUMP_KIND_SPAN;
        if (!line->is_handed_over && line->ruling != RULING_NOT_IDLE && path->figures.self_off.blocked_ns > 0)
            claims[path->id] = claim_of(&survey, path);
    }
    find_winners(&survey);
    FOR_EACH (struct node, path, survey.paths) {
        struct lineage *line = &lines[path->id];
        if (path->parent && !path->round && !path->begins_process)
            line->is_in_event_loop = lines[path->parent->id].is_in_event_loop ||
                                     dump_wait_is_for_events(winners[path->parent->id].claim.kind);
        enum dump_wait_kind kind = claims[path->id].kind;
        path->is_loop = winners[path->id].claim.rank;
        if (line->ruling == RULING_IDLE)
            path->idle_kinds = ALL_KINDS;
        else if (wins(&survey, path, line->is_in_event_loop))
            path->idle_kinds = dump_wait_is_for_events(kind) ? EVENT_KINDS : 1U << kind;
        if (path->idle_kinds && idle_ns_of(path) > 0)
            add_idle(profile, path, idle_ns_of(path));
    }
}

static struct function *same_function(struct profile *profile, const struct function *function)
{
    return function ? profile_function(profile, function->module, function->address) : NULL;
}

void aggregate_copy_idle(struct profile *profile, struct profile *history)
{
    g_autofree struct node **twins = SCRATCH_NEW(struct node *, profile->tree.nodes->len);
    FOR_EACH (struct node, path, profile->tree.nodes) {
        struct node like = {.flags = path->flags,
                            .function = same_function(history, path->function),
                            .caller = same_function(history, path->caller)};
        twins[path->id] = tree_find(&history->tree, path->parent ? twins[path->parent->id] : NULL, &like);
        path->idle_kinds = twins[path->id]->idle_kinds;
        if (path->idle_kinds && idle_ns_of(path) > 0)
            add_idle(profile, path, idle_ns_of(path));
    }
}
