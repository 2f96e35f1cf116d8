#include "symbolizer/diff/comparison.h"

#include <math.h>

#include "symbolizer/base/pairs.h"
#include "symbolizer/base/text.h"
#include "symbolizer/diff/idleness.h"

static void subject_free(void *data)
{
    struct subject *subject = data;
    symbol_clear(&subject->symbol);
    g_free(subject->metrics);
    g_free(subject->waitless);
    g_ptr_array_unref(subject->callers);
    g_free(subject);
}

struct comparison *comparison_new(unsigned old_runs, unsigned new_runs)
{
    struct comparison comparison = {
        .run_count = old_runs + new_runs,
        .side_runs = {old_runs, new_runs},
        .runs = g_new0(struct compared_run, old_runs + new_runs),
        .subjects = g_ptr_array_new_with_free_func(subject_free),
        .warnings = g_ptr_array_new_with_free_func(g_free),
        .matcher = matcher_new(),
        .caller_index = pairs_new(NULL),
        .idleness = pairs_new(g_free),
        .warned = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return g_memdup2(&comparison, sizeof comparison);
}

void comparison_free(struct comparison *comparison)
{
    g_free(comparison->runs);
    g_ptr_array_unref(comparison->subjects);
    g_ptr_array_unref(comparison->warnings);
    matcher_free(comparison->matcher);
    g_hash_table_unref(comparison->caller_index);
    g_hash_table_unref(comparison->warned);
    g_hash_table_unref(comparison->idleness);
    g_free(comparison->matches);
    g_free(comparison->first_arguments);
    g_free(comparison->first_host);
    g_free(comparison);
}

void comparison_warn(struct comparison *comparison, const char *format, ...)
{
    g_autofree char *text = TEXT_OF_ARGUMENTS(format);
    g_auto(GStrv) words = g_strsplit_set(text, "0123456789,.", -1);
    if (g_hash_table_add(comparison->warned, g_strjoinv("", words)))
        g_ptr_array_add(comparison->warnings, g_steal_pointer(&text));
}

double comparison_least(const struct comparison *comparison, const struct subject *subject, enum side side,
                        size_t offset)
{
    double least = NAN;
    for (unsigned run = 0; run < comparison->run_count; run++)
        if (comparison->runs[run].side == side)
            least = fmin(least, G_STRUCT_MEMBER(double, &subject->metrics[run], offset));
    return least;
}

static struct subject *subject_at(struct comparison *comparison, unsigned index)
{
    if (index == comparison->subjects->len) {
        struct subject *subject = g_new0(struct subject, 1);
        subject->metrics = g_new(struct metrics, comparison->run_count);
        for (unsigned run = 0; run < comparison->run_count; run++)
            subject->metrics[run] = metrics_absent();
        subject->waitless = g_memdup2(subject->metrics, comparison->run_count * sizeof *subject->metrics);
        subject->callers = g_ptr_array_new_with_free_func(g_free);
        g_ptr_array_add(comparison->subjects, subject);
    }
    return comparison->subjects->pdata[index];
}

static void add_calls(struct comparison *comparison, struct subject *parent, struct subject *subject,
                      enum side side, uint64_t calls)
{
    struct caller *caller = PAIRS_RECORD(comparison->caller_index, parent, subject, subject->callers,
                                         &(struct caller){.subject = parent});
    caller->calls[side] += (double)calls / comparison->side_runs[side];
}

static const char *const SIDE_NAMES[SIDES] = {"OLD", "NEW"};

static void describe_run(struct comparison *comparison, const struct profile *profile, enum side side)
{
    const struct process *first = profile_first_process(profile);
    comparison->runs[comparison->added] =
        (struct compared_run){side, first ? first->start_unix_ns : 0, metrics_hooks_ns(profile)};

    g_autofree char *arguments =
        first && *first->command ? g_strjoinv(" ", first->command + 1) : g_strdup("");
    const char *host = first ? first->host : NULL;
    if (comparison->added == 0) {
        comparison->first_host = g_strdup(host);
        comparison->first_cost = profile->cost;
    }
    bool has_arguments = first && !first->hides_arguments;
    if (has_arguments && !comparison->first_arguments)
        comparison->first_arguments = g_strdup(arguments);
    if (has_arguments && !g_str_equal(arguments, comparison->first_arguments))
        comparison_warn(comparison, "The runs had different arguments, and may not have done the same work.");
    if (g_strcmp0(host, comparison->first_host) != 0)
        comparison_warn(comparison, "The runs were on different hosts, whose speeds may differ by more than "
                                    "the code's. Run both builds on one, by turns.");
    if (profile->cost.budget != comparison->first_cost.budget ||
        profile->cost.has_plain_hooks != comparison->first_cost.has_plain_hooks)
        comparison_warn(comparison,
                        "The runs differ in CYGPROF_OVERHEAD, or in whether cygprof cc built them. "
                        "What the hooks may explain is left out, and a real change may hide in it.");
    for (unsigned i = 0; i < profile->warnings->len; i++)
        comparison_warn(comparison, "In %s: %s", SIDE_NAMES[side], (char *)profile->warnings->pdata[i]);
}

static void add_function(struct comparison *comparison, enum side side, const struct function *function,
                         struct metrics metrics, struct metrics waitless)
{
    struct match match = comparison->matches[function->id];
    struct subject *subject = subject_at(comparison, match.index);
    symbol_clear(&subject->symbol);
    subject->symbol = symbol_copy(&function->symbol);
    if (figures_are_empty(&function->figures) && !function->retirement.retired)
        return;
    subject->metrics[comparison->added] = metrics;
    subject->waitless[comparison->added] = waitless;
    subject->namesakes[side] = match.namesakes;
    if (subject->builds[side] && subject->builds[side] != function->module)
        comparison_warn(comparison,
                        "The runs in %s are of different builds, and the fastest can hide a change in the "
                        "others. Remove any that are left from before.",
                        SIDE_NAMES[side]);
    subject->builds[side] = function->module;
}

void comparison_add(struct comparison *comparison, const struct profile *profile)
{
    enum side side = comparison->added < comparison->side_runs[SIDE_OLD] ? SIDE_OLD : SIDE_NEW;
    describe_run(comparison, profile, side);
    g_free(comparison->matches);
    comparison->matches = matcher_add(comparison->matcher, profile);
    g_autofree struct metrics *metrics = metrics_new(profile);
    g_autofree struct metrics *waitless = metrics_new_waitless(profile);
    for (unsigned i = 0; i < profile->functions->len; i++)
        add_function(comparison, side, profile->functions->pdata[i], metrics[i], waitless[i]);
    FOR_EACH (const struct edge, edge, profile->edges)
        if (edge->parent && edge->parent != edge->function)
            add_calls(comparison, comparison_subject(comparison, edge->parent),
                      comparison_subject(comparison, edge->function), side, edge->figures.calls);
    idleness_add(comparison, profile);
    comparison->added++;
}

static bool is_called(const struct subject *subject)
{
    return subject->namesakes[SIDE_OLD] || subject->namesakes[SIDE_NEW];
}

void comparison_drop_uncalled(struct comparison *comparison)
{
    GPtrArray *subjects = comparison->subjects;
    for (unsigned i = 0; i < subjects->len; i++) {
        GPtrArray *callers = ((struct subject *)subjects->pdata[i])->callers;
        for (unsigned j = callers->len; j-- > 0;)
            if (!is_called(((struct caller *)callers->pdata[j])->subject))
                g_ptr_array_remove_index(callers, j);
    }
    for (unsigned i = subjects->len; i-- > 0;)
        if (!is_called(subjects->pdata[i]))
            g_ptr_array_remove_index(subjects, i);
}
