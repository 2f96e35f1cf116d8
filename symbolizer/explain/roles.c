#include "symbolizer/explain/roles.h"

#include <math.h>
#include <string.h>

#include "symbolizer/base/scratch.h"

enum { MANY_CALLS = 10 };

static const double LIVES_ON_NS = 0.1e9;

/* When the calls that a path makes over and over began and ended. */
struct span {
    bool any;
    unsigned first_path, first_function;
    double ended_ns;
    uint64_t most_calls;
};

struct survey {
    const GPtrArray *paths;
    const struct tree_links *links;
    struct role *roles;
    uint64_t threads;
};

static uint64_t calls_of(const struct node *path)
{
    return path->figures.calls;
}

static bool is_repeated(const struct survey *survey, const struct node *path)
{
    return calls_of(path) >
           (path->parent ? MAX(calls_of(path->parent), 1) : MIN(survey->threads, ROUTINE_CALLS));
}

static void inherit(const struct survey *survey)
{
    FOR_EACH (const struct node, path, survey->paths) {
        survey->roles[path->id] =
            (struct role){.round = path->round,
                          .idle_ns = path->figures.self_off.idle_ns,
                          .holds_idle = path->figures.total_off.idle_ns > 0,
                          .holds_poll_idle = path->idle_kinds >> DUMP_WAIT_CONDITION,
                          .is_loop = path->is_loop,
                          .top = path->parent ? survey->roles[path->parent->id].top : path};
    }
    FOR_EACH_BACKWARDS (const struct node, path, survey->paths) {
        struct role *role = &survey->roles[path->id];
        role->busiest_calls = MAX(role->busiest_calls, calls_of(path));
        if (!path->parent)
            continue;
        struct role *above = &survey->roles[path->parent->id];
        above->busiest_calls = MAX(above->busiest_calls, role->busiest_calls);
        above->holds_poll_idle |= role->holds_poll_idle;
    }
}

static struct span span_of(const struct survey *survey, const struct node *parent)
{
    struct span span = {.first_path = UINT_MAX, .first_function = UINT_MAX};
    bool is_loop = survey->roles[parent->id].is_loop;
    for (const struct node *path = survey->links[parent->id].first_callee; path;
         path = survey->links[path->id].next_sibling) {
        const struct role *role = &survey->roles[path->id];
        if (!is_repeated(survey, path) || !(is_loop || role->busiest_calls >= ROUTINE_CALLS))
            continue;
        span.any = true;
        span.first_path = MIN(span.first_path, path->id);
        span.first_function = MIN(span.first_function, path->function->id);
        span.ended_ns = fmax(span.ended_ns, path->ended_ns);
        span.most_calls = MAX(span.most_calls, role->busiest_calls);
    }
    return span;
}

/* Neither start-up, which comes before the first of the parent's repeated calls, nor tear-down, after the
 * last. Functions too are numbered in order of first call, and over all threads. */
static bool is_amid(const struct survey *survey, const struct node *path, const struct span *span)
{
    const struct node *parent = path->parent;
    const struct role *above = &survey->roles[parent->id];
    bool began = span->first_path < path->id;
    bool goes_on = span->ended_ns > path->ended_ns;
    if (!above->is_loop)
        return began && goes_on;
    if (survey->roles[path->id].holds_idle)
        return survey->roles[path->id].round;
    began |= span->first_function < path->function->id;
    if (above->idle_ns <= 0)
        return began && goes_on;
    /* A loop that waits by itself leaves no trace of when it did. Only `main` is likely to do much else. */
    if (strcmp(parent->function->symbol.name, "main") == 0)
        return began && (goes_on || parent->ended_ns - path->ended_ns > LIVES_ON_NS);
    return began || !span->any || !parent->parent;
}

static void find_interruptions(const struct survey *survey)
{
    /* For each path amid a routine, 1 more than that routine's calls. */
    g_autofree double *amid = SCRATCH_NEW(double, survey->paths->len);
    for (unsigned i = 0; i < survey->paths->len; i++) {
        struct span span = span_of(survey, survey->paths->pdata[i]);
        double inherited = survey->roles[i].is_loop ? 0 : amid[i];
        for (const struct node *path = survey->links[i].first_callee; path;
             path = survey->links[path->id].next_sibling) {
            amid[path->id] = fmax(inherited, is_amid(survey, path, &span) ? (double)span.most_calls + 1 : 0);
            survey->roles[path->id].interrupts =
                amid[path->id] > 0 &&
                (calls_of(path) < MANY_CALLS || (double)calls_of(path) * ROUTINE_CALLS < amid[path->id]);
        }
    }
}

struct role *roles_find(const struct profile *profile)
{
    g_autofree struct tree_links *links = tree_links(&profile->tree);
    struct survey survey = {profile->tree.nodes, links, SCRATCH_NEW(struct role, profile->tree.nodes->len),
                            1};
    survey.threads = MAX(profile_thread_count(profile), 1);
    inherit(&survey);
    find_interruptions(&survey);
    return survey.roles;
}
