#include "symbolizer/explain/roles.h"

#include <math.h>
#include <string.h>

#include "symbolizer/base/scratch.h"

enum { MANY_CALLS = 10, LEAST_OWN_WAITS = 3, LEVELS_LOOKED_AT = 32, SIBLINGS_LOOKED_AT = 256 };

static const double LONG_WAIT_NS = 0.5e9; /* longer than a lock or a backend is expected to take */
static const double LIVES_ON_NS = 0.1e9;

/* Of the rounds. Waits for events mean more than others, which a contended lock also makes. */
static const double OFTEN_FOR_POLLS = 0.05, OFTEN = 0.5, NEARLY_ALWAYS = 0.9;

/* Where a wait stands among the other calls of its round and of its loop. */
struct company {
    bool any, inside; /* there are others; and within the round */
    bool before, after;
    bool uneven; /* those within the round do not keep step with it, as an event loop's handlers do not */
};

/* How well a path does as the place where its loop waits for work. */
struct claim {
    int strength;  /* 0 for no claim */
    bool is_sure;  /* whatever other claims there are */
    bool is_pause; /* it only ever blocks, which only a wait for events in the same loop makes a stall */
    const struct node *loop; /* NULL if that is not instrumented */
};

/* The recurring claims to be one loop's wait. */
struct rivals {
    int strongest;
    int around; /* the strongest in any loop further out */
    bool any_poll;
};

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

static bool is_poll(const struct node *path)
{
    return path->figures.self_off.poll_ns > path->figures.self_off.blocked_ns / 2;
}

static bool is_repeated(const struct survey *survey, const struct node *path)
{
    return calls_of(path) >
           (path->parent ? MAX(calls_of(path->parent), 1) : MIN(survey->threads, ROUTINE_CALLS));
}

static unsigned slot_of_loop(const struct survey *survey, const struct node *loop)
{
    return loop ? loop->id : survey->paths->len;
}

static void find_rounds(const struct survey *survey)
{
    FOR_EACH (const struct node, path, survey->paths) {
        struct role *role = &survey->roles[path->id];
        const struct node *above = path->parent ? survey->roles[path->parent->id].round : NULL;
        bool is_better = !above || (calls_of(above) < MANY_CALLS && calls_of(path) >= MANY_CALLS);
        role->round = is_better && is_repeated(survey, path) ? path : above;
        role->top = path->parent ? survey->roles[path->parent->id].top : path;
        role->is_in_job = path->adopted || (path->parent && survey->roles[path->parent->id].is_in_job);
    }
    FOR_EACH_BACKWARDS (const struct node, path, survey->paths) {
        uint64_t most = survey->roles[path->id].busiest_calls =
            MAX(survey->roles[path->id].busiest_calls, calls_of(path));
        if (path->parent)
            survey->roles[path->parent->id].busiest_calls =
                MAX(survey->roles[path->parent->id].busiest_calls, most);
    }
}

static void meet_siblings(const struct survey *survey, const struct node *wait, const struct node *level,
                          struct company *company)
{
    const struct node *round = survey->roles[wait->id].round;
    const struct node *other = survey->links[slot_of_loop(survey, level->parent)].first_callee;
    for (int i = 0; other && i < SIBLINGS_LOOKED_AT; other = survey->links[other->id].next_sibling, i++) {
        double each = (double)calls_of(other) / (double)calls_of(round);
        company->any |= other != level;
        if (other == level || calls_of(other) < 2 || each < 1.0 / MANY_CALLS)
            continue;
        company->inside |= level != round;
        company->before |= other->id < level->id;
        company->after |= other->ended_ns > wait->ended_ns;
        company->uneven |= level != round && fabs(each - fmax(nearbyint(each), 1)) > 0.01;
    }
}

static struct company company_of(const struct survey *survey, const struct node *wait)
{
    struct company company = {0};
    const struct node *level = wait, *loop = survey->roles[wait->id].round->parent;
    for (int i = 0; level != loop && i < LEVELS_LOOKED_AT; level = level->parent, i++)
        meet_siblings(survey, wait, level, &company);
    return company;
}

/* A backend answers every request in much the same time, in the middle of the work. */
static bool is_steady(const struct node *wait)
{
    const struct figures *figures = &wait->figures;
    return (double)figures->self_off.waits >= NEARLY_ALWAYS * (double)figures->calls &&
           figures_percentile(figures, 900) <= 3 * figures_percentile(figures, 500);
}

static struct claim claim_in_round(const struct survey *survey, const struct node *wait)
{
    const struct node *round = survey->roles[wait->id].round;
    const struct figures *figures = &wait->figures;
    struct company company = company_of(survey, wait);
    bool event = is_poll(wait), again = figures->self_off.waits >= 2, steady = is_steady(wait);
    bool is_long = figures->finished.max_ns >= LONG_WAIT_NS && figures->self_off.blocked_ns >= LONG_WAIT_NS;
    double rate = again ? (double)figures->self_off.waits / (double)calls_of(round) : 0;
    /* A worker's first act and its last are to ask for work. */
    bool leads = company.any && !company.before, brackets = leads && !company.after &&
                                                            wait->ended_ns >= round->ended_ns - 1e6 &&
                                                            calls_of(wait) >= calls_of(round);
    bool has_stalls = figures->finished.max_ns >= 5 * figures_percentile(figures, 500);
    bool is_backend = steady && !is_long && !company.uneven && !leads && (wait != round || has_stalls);

    bool idle;
    if (event)
        idle = rate >= OFTEN_FOR_POLLS || (is_long && (again || leads));
    else if (company.inside)
        idle = leads && rate >= NEARLY_ALWAYS && (!steady || (is_long && company.uneven));
    else
        idle = company.any && (rate >= OFTEN || (is_long && again && leads));
    if (!(idle || brackets) || is_backend)
        return (struct claim){0};
    bool is_pause = rate >= OFTEN && !company.inside;
    return (struct claim){1 + 2 * event + 2 * brackets + leads + !company.inside, is_pause && is_long,
                          is_pause && figures->self_off.waits >= LEAST_OWN_WAITS, round->parent};
}

/* Of a function that is not called over and over, and so may be a loop itself. */
static struct claim claim_outside_rounds(const struct survey *survey, const struct node *wait)
{
    uint64_t waits = wait->figures.self_off.waits;
    bool calls_others = survey->links[wait->id].first_callee;
    bool is_top = !wait->parent && (calls_others || waits >= LEAST_OWN_WAITS);
    bool loops = calls_others && waits >= LEAST_OWN_WAITS &&
                 (double)waits >= OFTEN_FOR_POLLS * (double)survey->roles[wait->id].busiest_calls;
    int strength = is_poll(wait) ? 5 : is_top || loops ? 3 : 0;
    return (struct claim){strength, waits >= LEAST_OWN_WAITS && calls_others, false, wait};
}

static bool recurs(const struct survey *survey, const struct node *wait)
{
    return survey->roles[wait->id].round || wait->figures.self_off.waits > MAX(calls_of(wait), 1);
}

static void mark_idle(struct role *role, const struct node *path)
{
    const struct off_cpu *off = &path->figures.self_off;
    role->holds_idle = true;
    role->holds_poll_idle = is_poll(path);
    role->idle_ns =
        fmin(is_poll(path) ? off->poll_ns : off->blocked_ns + off->unseen_ns, path->figures.self_ns);
}

/* A loop waits for work in one place. Its other waits are part of the work. */
static void find_idle(const struct survey *survey)
{
    unsigned count = survey->paths->len;
    g_autofree struct claim *claims = SCRATCH_NEW(struct claim, count);
    g_autofree struct rivals *rivals = SCRATCH_NEW(struct rivals, count + 1);
    for (unsigned i = 0; i < count; i++) {
        const struct node *path = survey->paths->pdata[i];
        if (path->figures.self_off.blocked_ns > 0 && !survey->roles[i].is_in_job)
            claims[i] = (survey->roles[i].round ? claim_in_round : claim_outside_rounds)(survey, path);
        if (!claims[i].strength || !recurs(survey, path))
            continue;
        struct rivals *loop = &rivals[slot_of_loop(survey, claims[i].loop)];
        loop->strongest = MAX(loop->strongest, claims[i].strength);
        loop->any_poll |= is_poll(path);
    }
    for (unsigned i = 0; i < count; i++) {
        const struct node *path = survey->paths->pdata[i];
        const struct rivals *loop = &rivals[slot_of_loop(survey, claims[i].loop)];
        if (path->parent)
            rivals[i].around = MAX(rivals[path->parent->id].around, rivals[path->parent->id].strongest);
        survey->roles[i].is_loop = rivals[i].strongest > 0;
        bool wins = survey->roles[i].round ? claims[i].strength >= loop->strongest
                                           : claims[i].strength > rivals[i].around;
        if (claims[i].strength && (wins || claims[i].is_sure || (claims[i].is_pause && !loop->any_poll)))
            mark_idle(&survey->roles[i], path);
    }
    for (unsigned i = count; i-- > 0;) {
        const struct node *parent = ((const struct node *)survey->paths->pdata[i])->parent;
        if (parent) {
            survey->roles[parent->id].holds_idle |= survey->roles[i].holds_idle;
            survey->roles[parent->id].holds_poll_idle |= survey->roles[i].holds_poll_idle;
        }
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
    find_rounds(&survey);
    find_idle(&survey);
    find_interruptions(&survey);
    return survey.roles;
}
