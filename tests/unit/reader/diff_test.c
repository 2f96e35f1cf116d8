/* The gate's decisions, on scripted runs. */
#include <math.h>
#include <string.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/diff/findings.h"
#include "symbolizer/diff/latency.h"
#include "symbolizer/diff/noise.h"
#include "tests/unit/reader/suites.h"

enum { RUNS = 5, HOOKS_NS = 20, BUCKETS = 20, CROWD = 300, SEEDS = 20 };
enum role { MAIN, HANDLE, PARSE, LOOKUP, FORMAT, RARE, EXTRA, ROLES };

/* A function's own part in one run. It is called only by `parent`, which comes before it. */
struct part {
    const char *name;
    ptrdiff_t parent;
    double calls, self_ns;
    double tail_ns;             /* added to one call in 20 */
    double preempted_ns;        /* likewise */
    double idle_ns;             /* added to each */
    bool is_retired, is_steady; /* a steady one takes no notice of the machine */
};

struct script {
    struct part parts[ROLES + CROWD];
    unsigned count;
    double pace; /* how much the machine stretches the run */
};

static struct script usual_script(void)
{
    return (struct script){{[MAIN] = {"main", -1, 1, .self_ns = 1e5},
                            [HANDLE] = {"handle", MAIN, 1000, .self_ns = 200},
                            [PARSE] = {"parse", HANDLE, 1000, .self_ns = 3000},
                            [LOOKUP] = {"lookup", HANDLE, 1000, .self_ns = 10000},
                            [FORMAT] = {"format", HANDLE, 1000, .self_ns = 5000},
                            [RARE] = {"rare", MAIN, 20, .self_ns = 2000},
                            [EXTRA] = {"extra", HANDLE, 0, .self_ns = 0}},
                           ROLES,
                           1};
}

static void add_calls(struct figures *figures, const struct part *whole)
{
    figures->calls = number_round(whole->calls);
    for (unsigned i = 0; i < MIN(figures->calls, BUCKETS); i++) {
        uint64_t count = MAX(figures->calls / BUCKETS, 1);
        double rare_ns = whole->tail_ns + whole->preempted_ns;
        double ns = whole->self_ns + whole->idle_ns +
                    (figures->calls < BUCKETS ? rare_ns / BUCKETS
                     : i                      ? 0
                                              : rare_ns);
        histogram_add(&figures->histogram, ns, count);
        moments_merge(&figures->finished, &(struct moments){count, ns * (double)count, 0, ns});
    }
    figures->total_ns = figures->finished.sum_ns;
    figures->total_off = (struct off_cpu){.blocked_ns = whole->idle_ns * whole->calls,
                                          .idle_ns = whole->idle_ns * whole->calls,
                                          .preempted_ns = whole->preempted_ns * whole->calls / BUCKETS};
}

static struct profile *play(const struct script *script, double start_s, GRand *random)
{
    struct profile *profile = profile_new();
    struct process process = {.command = g_new0(char *, 1), .start_unix_ns = start_s * 1e9};
    g_ptr_array_add(profile->processes, g_memdup2(&process, sizeof process));
    struct part wholes[ROLES + CROWD] = {0};
    double hooks_ns = HOOKS_NS * sqrt(script->pace);
    for (unsigned i = script->count; i-- > 0;) {
        struct part own = script->parts[i], *whole = &wholes[i];
        if (own.calls == 0)
            continue;
        own.self_ns *= (own.is_steady ? 1 : script->pace) * g_rand_double_range(random, 1, 1.04);
        struct function *function = profile_function(profile, NULL, i);
        function->symbol = (struct symbol){.name = g_strdup(own.name), .signature = g_strdup(own.name)};
        function->retirement.retired = own.is_retired;
        *whole = (struct part){.calls = own.calls,
                               .self_ns = whole->self_ns + own.self_ns,
                               .tail_ns = whole->tail_ns + own.tail_ns,
                               .preempted_ns = whole->preempted_ns + own.preempted_ns,
                               .idle_ns = whole->idle_ns + own.idle_ns};
        struct figures alone = {0}, *figures = &function->figures;
        add_calls(&alone, &own);
        add_calls(figures, whole);
        figures->self_ns = alone.total_ns;
        figures->self_off = alone.total_off;
        figures->overhead_ns += own.calls * hooks_ns;
        figures_clear(&alone);
        profile->cost.hooks_ns += own.calls * hooks_ns;
        if (own.parent < 0)
            continue;
        struct function *parent = profile_function(profile, NULL, own.parent);
        profile_edge(profile, parent, function)->figures.calls = figures->calls;
        parent->figures.overhead_ns += figures->overhead_ns;
        double each = own.calls / script->parts[own.parent].calls;
        wholes[own.parent].self_ns += each * whole->self_ns;
        wholes[own.parent].tail_ns += each * whole->tail_ns;
        wholes[own.parent].preempted_ns += each * whole->preempted_ns;
        wholes[own.parent].idle_ns += each * whole->idle_ns;
    }
    return profile;
}

/* The sides run one after the other. With a seed, spells of noise slow some runs of each by up to 80%. */
static struct comparison *judge_with(struct latency_gate *gate, const struct script *old,
                                     const struct script *new, unsigned runs, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct comparison *comparison = comparison_new(runs, runs);
    for (unsigned run = 0; run < 2 * runs; run++) {
        struct script script = *(run < runs ? old : new);
        if (seed && run % runs != seed % runs && g_rand_boolean(random))
            script.pace *= g_rand_double_range(random, 1, 1.8);
        g_autoptr(profile_t) profile = play(&script, run, random);
        comparison_add(comparison, profile);
        ck_assert(!gate || latency_gate_add(gate, comparison, profile, "run", NULL));
    }
    findings_make(comparison, gate ? NAN : 0.1);
    ck_assert(!gate || latency_gate_judge(gate, comparison, 0.1, NULL));
    return comparison;
}

static struct comparison *judge(const struct script *old, const struct script *new, unsigned runs,
                                unsigned seed)
{
    return judge_with(NULL, old, new, runs, seed);
}

static const struct finding *finding_of(const struct comparison *comparison, const char *name)
{
    for (unsigned i = 0; i < comparison->subjects->len; i++) {
        const struct subject *subject = comparison->subjects->pdata[i];
        if (strcmp(subject->symbol.name, name) == 0)
            return &subject->finding;
    }
    g_assert_not_reached();
}

static bool notes(const struct comparison *comparison, const char *part)
{
    for (unsigned i = 0; i < comparison->warnings->len; i++)
        if (strstr(comparison->warnings->pdata[i], part))
            return true;
    return false;
}

/* A NULL cause is a pass. */
static void assert_cause(const struct comparison *comparison, const char *cause)
{
    const struct subject *first = comparison->subjects->pdata[0];
    ck_assert_pstr_eq(comparison->fails ? first->symbol.name : NULL, cause);
    ck_assert(!comparison->fails || (first->finding.fails && !first->finding.cause));
}

static void add_crowd(struct script *script)
{
    static char names[CROWD][8];
    for (unsigned i = 0; i < CROWD; i++) {
        g_snprintf(names[i], sizeof names[i], "f%u", i);
        script->parts[script->count++] =
            (struct part){names[i], MAIN, 100, 60000.0 / (i + 1), .is_steady = i % 8 == 1};
    }
}

START_TEST(a_quarter_is_found_in_noise_and_nothing_else_is)
{
    struct script old = usual_script();
    add_crowd(&old);
    struct script new = old;
    g_autoptr(comparison_t) same = judge(&old, &new, RUNS, _i + 1);
    assert_cause(same, NULL);
    new.parts[LOOKUP].self_ns *= 1.25;
    g_autoptr(comparison_t) slower = judge(&old, &new, RUNS, _i + 1);
    assert_cause(slower, "lookup");
    ck_assert_double_eq_tol(finding_of(slower, "lookup")->ratio, 1.25, 0.05);
}
END_TEST

static bool latency_fails(char *goal, const struct script *old, const struct script *new, unsigned seed)
{
    g_autoptr(latency_gate_t) gate = latency_gate_new((char *[]){goal, NULL}, NULL);
    g_autoptr(comparison_t) comparison = judge_with(gate, old, new, RUNS, seed);
    return comparison->fails;
}

START_TEST(a_named_latency_is_told_from_noise)
{
    struct script old = usual_script();
    add_crowd(&old);
    struct script new = old;
    ck_assert(!latency_fails("handle:p50,handle:p99,handle:mean,handle:max", &old, &new, _i + 1));
    new.parts[FORMAT].tail_ns = 8000;
    ck_assert(latency_fails("handle:p99", &old, &new, _i + 1));
    ck_assert(!latency_fails("handle:p50", &old, &new, _i + 1));
    new = old;
    new.pace = 1.6;
    ck_assert(!latency_fails("handle:p99", &old, &new, _i + 1));
}
END_TEST

/* Two old runs stall, and are slower in the tail than any new one. */
START_TEST(a_stalled_run_hides_no_change_in_a_named_tail)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(latency_gate_t) gate = latency_gate_new((char *[]){"handle:p99", NULL}, NULL);
    g_autoptr(comparison_t) comparison = comparison_new(RUNS, RUNS);
    for (unsigned run = 0; run < 2 * RUNS; run++) {
        struct script script = usual_script();
        script.parts[LOOKUP].preempted_ns = run < 2 ? 1e5 : 0;
        script.parts[FORMAT].tail_ns = _i && run >= RUNS ? 2e4 : 0;
        unsigned turn = 2 * (run % RUNS) + run / RUNS;
        g_autoptr(profile_t) profile = play(&script, turn, random);
        comparison_add(comparison, profile);
        ck_assert(latency_gate_add(gate, comparison, profile, "run", NULL));
    }
    findings_make(comparison, NAN);
    ck_assert(latency_gate_judge(gate, comparison, 0.1, NULL));
    ck_assert_int_eq(comparison->fails, _i);
}
END_TEST

#define SET(role, field, value)                                                                              \
    {                                                                                                        \
        role, offsetof(struct part, field), value                                                            \
    }

static const struct {
    const char *cause;
    unsigned runs;
    enum metric metric;
    double old_pace, new_pace;
    struct {
        enum role role;
        size_t offset; /* 0 for none */
        double value;
    } edits[4];
} CHANGES[] = {
    {"parse", RUNS, METRIC_P50, 1, 1, {SET(PARSE, self_ns, 3750)}},
    {NULL, RUNS, 0, 1, 1, {SET(LOOKUP, self_ns, 10500)}},
    {"lookup", RUNS, METRIC_CALLS, 1, 1, {SET(LOOKUP, calls, 2000)}},
    {"format", RUNS, METRIC_P99, 1, 1, {SET(FORMAT, tail_ns, 50000)}},
    {"extra", RUNS, 0, 1, 1, {SET(EXTRA, calls, 1000), SET(EXTRA, self_ns, 6000)}},
    {"handle", RUNS, METRIC_P50, 1, 1, {SET(HANDLE, self_ns, 6000)}},
    /* Too little of the time to matter, until it grows. */
    {NULL, RUNS, 0, 1, 1, {SET(RARE, self_ns, 6000)}},
    {"rare", RUNS, METRIC_P50, 1, 1, {SET(RARE, self_ns, 60000)}},
    /* No more than a cold start varies by. */
    {NULL, RUNS, 0, 1, 1, {SET(RARE, self_ns, 20000)}},
    /* The machine, and the code. */
    {NULL, RUNS, 0, 1, 1.6, {{0}}},
    {NULL, RUNS, 0, 1.6, 1, {{0}}},
    /* The first may only feel the machine more than the others do. No code feels it as much as the second. */
    {NULL, RUNS, 0, 1, 1.6, {SET(LOOKUP, self_ns, 12500)}},
    {"lookup", RUNS, METRIC_P50, 1, 1.6, {SET(LOOKUP, self_ns, 30000)}},
    {"lookup",
     RUNS,
     METRIC_P50,
     1,
     1,
     {SET(LOOKUP, self_ns, 12500), SET(PARSE, self_ns, 3750), SET(FORMAT, self_ns, 6250),
      SET(RARE, self_ns, 2500)}},
    /* What all the others gain is no loss to the one that is left. */
    {NULL, RUNS, 0, 1, 1, {SET(LOOKUP, self_ns, 5000), SET(PARSE, self_ns, 1500), SET(RARE, self_ns, 1000)}},
    {NULL, RUNS, 0, 1, 1, {SET(LOOKUP, preempted_ns, 4e6)}},
    {NULL, RUNS, 0, 1, 1, {SET(PARSE, idle_ns, 1e5)}},
    /* A callee is inlined, or no longer is; and tiny ones add only their hooks. */
    {NULL, RUNS, 0, 1, 1, {SET(FORMAT, calls, 0), SET(HANDLE, self_ns, 5200)}},
    {NULL, RUNS, 0, 1, 1, {SET(LOOKUP, self_ns, 4000), SET(EXTRA, calls, 1000), SET(EXTRA, self_ns, 6000)}},
    {NULL, RUNS, 0, 1, 1, {SET(EXTRA, calls, 300000), SET(EXTRA, self_ns, 1.5 * HOOKS_NS)}},
    /* Single runs. */
    {NULL, 1, 0, 1, 1, {SET(LOOKUP, self_ns, 13000)}},
    {NULL, 1, 0, 1, 2, {{0}}},
    {"lookup", 1, METRIC_P1, 1, 1, {SET(LOOKUP, self_ns, 20000)}},
    {"lookup", 1, METRIC_CALLS, 1, 1, {SET(LOOKUP, calls, 2000)}},
    {"format", 1, METRIC_P99, 1, 1, {SET(FORMAT, tail_ns, 1e5)}},
    {"lookup", 2, METRIC_P50, 1, 1, {SET(LOOKUP, self_ns, 30000)}},
};

START_TEST(each_kind_of_change_gets_its_verdict)
{
    struct script old = usual_script(), new = old;
    old.pace = CHANGES[_i].old_pace;
    new.pace = CHANGES[_i].new_pace;
    for (size_t i = 0; i < G_N_ELEMENTS(CHANGES->edits) && CHANGES[_i].edits[i].offset; i++)
        G_STRUCT_MEMBER(double, &new.parts[CHANGES[_i].edits[i].role], CHANGES[_i].edits[i].offset) =
            CHANGES[_i].edits[i].value;
    g_autoptr(comparison_t) comparison = judge(&old, &new, CHANGES[_i].runs, 0);
    assert_cause(comparison, CHANGES[_i].cause);
    if (CHANGES[_i].cause)
        ck_assert_int_eq(finding_of(comparison, CHANGES[_i].cause)->metric, CHANGES[_i].metric);
    ck_assert_int_eq(notes(comparison, "Single runs"), CHANGES[_i].runs == 1);
    ck_assert_int_eq(notes(comparison, "The machine seems"), old.pace != new.pace);
}
END_TEST

START_TEST(callers_follow_their_cause_in_both_directions)
{
    struct script quick = usual_script(), slow = quick;
    slow.parts[LOOKUP].calls *= 2;
    g_autoptr(comparison_t) comparison = _i ? judge(&slow, &quick, RUNS, 0) : judge(&quick, &slow, RUNS, 0);
    static const char *const order[] = {"lookup", "handle", "main"};
    for (unsigned i = 0; i < G_N_ELEMENTS(order); i++) {
        const struct subject *subject = comparison->subjects->pdata[i];
        ck_assert_str_eq(subject->symbol.name, order[i]);
        ck_assert_int_eq(subject->finding.change, _i ? CHANGE_FASTER : CHANGE_SLOWER);
        ck_assert_ptr_eq(subject->finding.cause, i ? comparison->subjects->pdata[0] : NULL);
    }
    ck_assert_str_eq(finding_of(comparison, "lookup")->calls_from->symbol.name, "handle");
    ck_assert_int_eq(finding_of(comparison, "parse")->change, CHANGE_NONE);
    ck_assert_int_eq(comparison->fails, !_i);
}
END_TEST

START_TEST(a_run_of_fixed_length_makes_more_calls_as_it_gets_faster)
{
    struct script old = usual_script(), new = old;
    new.parts[LOOKUP].self_ns = 900;
    for (int role = HANDLE; role <= RARE; role++)
        new.parts[role].calls *= 2;
    g_autoptr(comparison_t) comparison = judge(&old, &new, RUNS, 0);
    assert_cause(comparison, NULL);
}
END_TEST

START_TEST(a_retired_function_is_compared_within_its_caller)
{
    struct script old = usual_script(), new = old;
    new.parts[LOOKUP] = (struct part){"lookup", HANDLE, 20, 50000, .is_retired = true};
    new.parts[HANDLE].self_ns += 9000 + _i * 5000;
    g_autoptr(comparison_t) comparison = judge(&old, &new, RUNS, 0);
    assert_cause(comparison, _i ? "handle" : NULL);
    ck_assert_int_eq(finding_of(comparison, "lookup")->change, CHANGE_RETIRED);
}
END_TEST

START_TEST(a_renamed_function_is_blamed_only_for_its_growth)
{
    struct script old = usual_script(), new = old;
    new.parts[LOOKUP].name = "find";
    new.parts[_i ? LOOKUP : PARSE].self_ns += 5000;
    g_autoptr(comparison_t) comparison = judge(&old, &new, RUNS, 0);
    assert_cause(comparison, _i ? "find" : "parse");
    ck_assert_str_eq(finding_of(comparison, "handle")->cause->symbol.name, _i ? "find" : "parse");
    ck_assert_int_eq(finding_of(comparison, "find")->fails, _i);
}
END_TEST

/* It takes about as long on both sides, but the rest of the old runs was slow when it was. */
START_TEST(brief_code_need_not_share_the_pace_of_its_run)
{
    static const double brief_ms[2 * RUNS] = {2, 4, 4, 4, 4, 4, 4, 4, 4, 4};
    static const double paces[2 * RUNS] = {1, 1.42, 1.42, 1.42, 1.42, 1, 1, 1, 1, 1};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(comparison_t) comparison = comparison_new(RUNS, RUNS);
    for (unsigned run = 0; run < 2 * RUNS; run++) {
        struct script script = usual_script();
        add_crowd(&script);
        script.pace = paces[run];
        script.parts[RARE] = (struct part){"rare", MAIN, 20, brief_ms[run] * 1e6 / 20, .is_steady = true};
        unsigned turn = 2 * (run % RUNS) + run / RUNS;
        g_autoptr(profile_t) profile = play(&script, turn, random);
        comparison_add(comparison, profile);
    }
    findings_make(comparison, 0.1);
    ck_assert(comparison->is_alternated && finding_of(comparison, "rare")->matters);
    assert_cause(comparison, NULL);
}
END_TEST

/* A preemption of 10 ms caught 20 nested calls, and the total has it once. */
START_TEST(time_lost_in_recursion_is_no_tail)
{
    g_autoptr(profile_t) profile = profile_new();
    struct figures *figures = &profile_function(profile, NULL, 1)->figures;
    histogram_add(&figures->histogram, 1000, 980);
    histogram_add(&figures->histogram, 10e6, 20);
    figures->calls = 1000;
    figures->finished = (struct moments){1000, 201e6, 0, 10e6};
    figures->total_ns = 11e6;
    figures->total_off.preempted_ns = _i ? 10e6 : 0;
    g_autofree struct metrics *metrics = metrics_new(profile);
    ck_assert_double_eq_tol(metrics->of[METRIC_P50], 1000, 20);
    ck_assert(_i ? isnan(metrics->of[METRIC_P99]) : metrics->of[METRIC_P99] > 9e6);
}
END_TEST

/* Parts with the same letter are the same function; each has its own duration, so a wrong pair would show. */
static const struct renaming {
    struct role_name {
        char identity;
        const char *name;
        enum role parent;
        double calls;
    } sides[SIDES][3];
} RENAMINGS[] = {
    {{{{'a', "f(int)", HANDLE, 1000}, {'b', "f(double)", HANDLE, 1000}},
      {{'b', "f(double)", HANDLE, 1000}, {'a', "f(int)", HANDLE, 1000}}}},
    {{{{'a', "twin", PARSE, 1000}, {'b', "twin", FORMAT, 1000}},
      {{'b', "twin", FORMAT, 1000}, {'a', "twin", PARSE, 1000}}}},
    {{{{'a', "twin", PARSE, 1000}, {'b', "twin", PARSE, 1000}},
      {{'a', "twin", PARSE, 1000}, {'b', "twin", PARSE, 1000}}}},
    {{{{'a', "f()::{lambda()#1}::operator()() const", PARSE, 1000},
       {'b', "f()::{lambda()#2}::operator()() const", PARSE, 2000}},
      {{'c', "f()::{lambda()#1}::operator()() const", PARSE, 20},
       {'a', "f()::{lambda()#2}::operator()() const", PARSE, 1000},
       {'b', "f()::{lambda()#3}::operator()() const", PARSE, 2000}}}},
    {{{{'a', "f()::$_0::operator()() const", PARSE, 1000},
       {'b', "f()::$_1::operator()() const", PARSE, 1000}},
      {{'a', "f()::$_1::operator()() const", PARSE, 1000},
       {'b', "f()::$_2::operator()() const", PARSE, 1000}}}},
    {{{{'a', "f.isra.0", PARSE, 1000}, {'b', "g(int) [clone .part.0]", PARSE, 1000}},
      {{'b', "g(int)", PARSE, 1000}, {'a', "f.constprop.1.isra.0", PARSE, 1000}}}},
};

START_TEST(functions_are_followed_across_a_rebuild)
{
    struct script scripts[SIDES] = {usual_script(), usual_script()};
    for (int side = 0; side < SIDES; side++)
        for (size_t i = 0; i < G_N_ELEMENTS(RENAMINGS->sides[0]) && RENAMINGS[_i].sides[side][i].name; i++) {
            const struct role_name *role = &RENAMINGS[_i].sides[side][i];
            scripts[side].parts[scripts[side].count++] = (struct part){
                role->name, role->parent, role->calls, .self_ns = 1000 << (role->identity - 'a')};
        }
    g_autoptr(comparison_t) comparison = judge(&scripts[SIDE_OLD], &scripts[SIDE_NEW], RUNS, 0);
    unsigned counts[CHANGE_NONE + 1] = {0};
    for (unsigned i = 0; i < comparison->subjects->len; i++)
        counts[((struct subject *)comparison->subjects->pdata[i])->finding.change]++;
    ck_assert_uint_eq(counts[CHANGE_NEW], scripts[SIDE_NEW].count - scripts[SIDE_OLD].count);
    ck_assert_uint_eq(counts[CHANGE_NEW] + counts[CHANGE_NONE], comparison->subjects->len);
}
END_TEST

START_TEST(the_t_distribution_has_its_tabulated_points)
{
    static const double points[][3] = {{6.314, 1, 0.05},  {6.965, 2, 0.01}, {3.182, 3, 0.025},
                                       {4.501, 8, 0.001}, {1.833, 9, 0.05}, {-2.457, 30, 0.99},
                                       {0, 5, 0.5}};
    for (size_t i = 0; i < G_N_ELEMENTS(points); i++)
        ck_assert_double_eq_tol(noise_t_tail(points[i][0], (unsigned)points[i][1]), points[i][2], 2e-5);
}
END_TEST

TCase *diff_tests(void)
{
    TCase *tests = tcase_create("diff");
    tcase_add_loop_test(tests, a_quarter_is_found_in_noise_and_nothing_else_is, 0, SEEDS);
    tcase_add_loop_test(tests, a_named_latency_is_told_from_noise, 0, SEEDS);
    tcase_add_loop_test(tests, a_stalled_run_hides_no_change_in_a_named_tail, 0, 2);
    ADD_TABLE_TEST(tests, each_kind_of_change_gets_its_verdict, CHANGES);
    tcase_add_loop_test(tests, callers_follow_their_cause_in_both_directions, 0, 2);
    tcase_add_test(tests, a_run_of_fixed_length_makes_more_calls_as_it_gets_faster);
    tcase_add_loop_test(tests, a_retired_function_is_compared_within_its_caller, 0, 2);
    tcase_add_loop_test(tests, a_renamed_function_is_blamed_only_for_its_growth, 0, 2);
    tcase_add_test(tests, brief_code_need_not_share_the_pace_of_its_run);
    tcase_add_loop_test(tests, time_lost_in_recursion_is_no_tail, 0, 2);
    ADD_TABLE_TEST(tests, functions_are_followed_across_a_rebuild, RENAMINGS);
    tcase_add_test(tests, the_t_distribution_has_its_tabulated_points);
    return tests;
}
