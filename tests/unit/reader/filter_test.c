/* The reader's figures against the same figures worked out from every single call. */
#include "symbolizer/base/scratch.h"
#include "tests/unit/reader/simulation.h"
#include "tests/unit/reader/suites.h"

enum { SEEDS = 12, PROGRAMS_PER_SEED = 25, NO_CAP = 100000 };

struct truth {
    uint64_t calls, total, self, max;
};

struct model {
    const struct simulated_call *calls;
    unsigned under, hide;                                             /* sets of functions */
    struct truth edges[SIMULATED_FUNCTIONS + 1][SIMULATED_FUNCTIONS]; /* by parent + 1 */
    struct truth functions[SIMULATED_FUNCTIONS];
};

static bool is_inside(const struct model *model, int call)
{
    for (; call != SIMULATED_NONE; call = model->calls[call].caller)
        if (!model->under || (model->under >> model->calls[call].function & 1))
            return true;
    return false;
}

static int visible_from(const struct model *model, int call)
{
    while (call != SIMULATED_NONE && (model->hide >> model->calls[call].function & 1))
        call = model->calls[call].caller;
    return call;
}

static struct truth *edge_of(struct model *model, int call)
{
    int parent = visible_from(model, model->calls[call].caller);
    return &model->edges[parent == SIMULATED_NONE ? 0 : model->calls[parent].function + 1]
                        [model->calls[call].function];
}

static void add_call(struct model *model, int call)
{
    const struct simulated_call *own = &model->calls[call];
    int heir = visible_from(model, call);
    if (!is_inside(model, heir))
        return;
    bool nested[2] = {false, false};
    for (int above = visible_from(model, own->caller); is_inside(model, above);
         above = visible_from(model, model->calls[above].caller)) {
        nested[0] |= edge_of(model, above) == edge_of(model, call);
        nested[1] |= model->calls[above].function == own->function;
    }
    struct truth *truths[2] = {edge_of(model, heir), &model->functions[model->calls[heir].function]};
    for (int i = 0; i < 2; i++) {
        truths[i]->self += own->self_ticks;
        if (heir == call) {
            truths[i]->calls++;
            truths[i]->total += nested[i] ? 0 : own->ticks;
            truths[i]->max = MAX(truths[i]->max, own->ticks);
        }
    }
}

static struct globs *globs_of_set(unsigned set)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (int i = 0; i < SIMULATED_FUNCTIONS; i++)
        if (set >> i & 1)
            g_string_append_printf(list, "%sf%d", list->len ? "," : "", i);
    return set ? globs_of(list->str) : NULL;
}

struct score {
    unsigned exact, partial;
};

static void compare(const struct figures *found, const struct truth *truth, struct score *score,
                    const char *what)
{
    score->partial += found->partial;
    score->exact += !found->partial && found->calls;
    ck_assert_msg(found->partial ||
                      (found->calls == truth->calls && found->total_ns == (double)truth->total &&
                       found->self_ns == (double)truth->self && found->finished.max_ns == (double)truth->max),
                  "%s: calls %lu/%lu, total %.0f/%lu, self %.0f/%lu", what, found->calls, truth->calls,
                  found->total_ns, truth->total, found->self_ns, truth->self);
}

static void check_program(GRand *random, bool under, bool hide, bool capped, struct score *score)
{
    g_autoptr(GArray) calls = simulation_new(random);
    g_autoptr(draft_t) draft = simulation_record(calls, capped ? g_rand_int_range(random, 1, 30) : NO_CAP);
    struct model model = {.calls = (struct simulated_call *)calls->data};
    for (int i = g_rand_int_range(random, 1, 3); i > 0; i--) {
        model.under |= (unsigned)under << g_rand_int_range(random, 0, SIMULATED_FUNCTIONS);
        model.hide |= (unsigned)hide << g_rand_int_range(random, 0, SIMULATED_FUNCTIONS);
    }
    for (int i = 0; i < (int)calls->len; i++)
        add_call(&model, i);

    struct query query = {.under = globs_of_set(model.under), .hide = globs_of_set(model.hide)};
    g_autoptr(profile_t) profile = draft_read(draft, &query);
    unsigned partial_before = score->partial;
    for (int i = 0; i < SIMULATED_FUNCTIONS; i++) {
        const struct function *function = profile->functions->pdata[i];
        compare(&function->figures, &model.functions[i], score, function->symbol.name);
        for (int j = -1; j < SIMULATED_FUNCTIONS; j++) {
            const char *parent =
                j < 0 ? NULL : ((struct function *)profile->functions->pdata[j])->symbol.name;
            const struct edge *edge = find_edge(profile, parent, function->symbol.name);
            /* An edge that the dump cannot show is missing, and its function's other rows are marked. */
            struct figures missing = {.partial = function->callers_unsure};
            g_autofree char *what =
                g_strdup_printf("f%d>f%d under %x hide %x", j, i, model.under, model.hide);
            compare(edge ? &edge->figures : &missing, &model.edges[j + 1][i], score, what);
        }
    }
    ck_assert(has_warning(profile, "partial") == (score->partial > partial_before));
    query_clear(&query);
}

static struct score check_programs(int seed, bool under, bool hide, bool capped)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct score score = {0};
    for (int i = 0; i < PROGRAMS_PER_SEED; i++)
        check_program(random, under, hide, capped, &score);
    ck_assert_uint_gt(score.exact, 0);
    return score;
}

START_TEST(unfiltered_figures_are_exact_with_or_without_the_cap)
{
    ck_assert_uint_eq(check_programs(_i, false, false, _i % 2).partial, 0);
}
END_TEST

START_TEST(under_is_exact_through_folded_recursion)
{
    ck_assert_uint_eq(check_programs(_i, true, false, false).partial, 0);
}
END_TEST

START_TEST(under_is_exact_or_marked_past_the_cap)
{
    check_programs(_i, true, false, true);
}
END_TEST

START_TEST(hide_is_exact_or_marked)
{
    check_programs(_i, _i & 1, true, _i & 2);
}
END_TEST

START_TEST(hiding_the_wrapper_in_a_recursion_is_exact)
{
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(struct simulated_call));
    for (int i = 0; i < 21; i++)
        g_array_append_vals(calls, &(struct simulated_call){i % 2, i - 1, 10, (uint64_t)(21 - i) * 10}, 1);
    g_autoptr(draft_t) draft = simulation_record(calls, NO_CAP);
    struct query query = {.hide = globs_of("f1")};
    g_autoptr(profile_t) profile = draft_read(draft, &query);
    const struct figures *figures = &find_edge(profile, "f0", "f0")->figures;
    ck_assert(!figures->partial);
    ck_assert_uint_eq(figures->calls, 10);
    ck_assert_double_eq(figures->total_ns, 190);
    query_clear(&query);
}
END_TEST

START_TEST(each_path_is_its_self_time_and_its_children)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autoptr(GArray) calls = simulation_new(random);
    g_autoptr(draft_t) draft = simulation_record(calls, NO_CAP);
    struct query query = {.hide = globs_of_set(_i % 4), .wants_paths = true};
    g_autoptr(profile_t) profile = draft_read(draft, &query);
    g_autofree double *children_ns = SCRATCH_NEW(double, profile->tree.nodes->len);
    for (unsigned i = profile->tree.nodes->len; i-- > 0;) {
        const struct node *path = profile->tree.nodes->pdata[i];
        ck_assert_double_eq(path->figures.total_ns, path->figures.self_ns + children_ns[i]);
        if (path->parent)
            children_ns[path->parent->id] += path->figures.total_ns;
    }
    query_clear(&query);
}
END_TEST

TCase *filter_tests(void)
{
    TCase *tests = tcase_create("filters");
    tcase_add_loop_test(tests, unfiltered_figures_are_exact_with_or_without_the_cap, 0, SEEDS);
    tcase_add_loop_test(tests, under_is_exact_through_folded_recursion, 0, SEEDS);
    tcase_add_loop_test(tests, under_is_exact_or_marked_past_the_cap, 0, SEEDS);
    tcase_add_loop_test(tests, hide_is_exact_or_marked, 0, 4 * SEEDS);
    tcase_add_test(tests, hiding_the_wrapper_in_a_recursion_is_exact);
    tcase_add_loop_test(tests, each_path_is_its_self_time_and_its_children, 0, SEEDS);
    return tests;
}
