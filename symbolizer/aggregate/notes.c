/* Warnings that come from looking at the finished profile. */
#include "symbolizer/aggregate/parts.h"

#include "common/globs.h"
#include "format/duration.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/model/frames.h"
#include "symbolizer/symbols/names.h"
#include <math.h>
#include <string.h>

enum { ALIAS_NOTES = 5, ALIASES_NAMED = 8, ALIAS_WIDTH = 80 };

/* A total may fall short of its self time by this much, and this part of it, through rounding and the
 * instants that a live copy takes. */
static const double UNNOTICED_NS = 1e5, UNNOTICED_SHARE = 0.01;

/* Of the CPU time, in processes that were too short for a spell. */
static const double NOTABLE_BRIEF_SHARE = 0.05;

static bool matches_a_function(const struct profile *profile, struct glob pattern)
{
    FOR_EACH (const struct function, function, profile->functions) {
        if (name_matches(pattern, function->symbol.name))
            return true;
        for (char **alias = function->symbol.aliases; alias && *alias; alias++)
            if (name_matches(pattern, *alias))
                return true;
    }
    return false;
}

static gboolean is_category_of(void *category, G_GNUC_UNUSED void *value, void *pattern)
{
    return glob_matches_text(*(struct glob *)pattern, category);
}

static void add_unmatched(GString *unmatched, const struct profile *profile, struct glob list,
                          bool are_categories, bool has_signs)
{
    for (struct glob pattern; glob_next(&list, &pattern);) {
        pattern.start += has_signs && (*pattern.start == '-' || *pattern.start == '+');
        const char *end = pattern.end;
        if (!are_categories)
            glob_take_library(&pattern);
        if (pattern.start < pattern.end &&
            !(are_categories ? g_hash_table_find(profile->categories, is_category_of, &pattern) != NULL
                             : matches_a_function(profile, pattern)))
            g_string_append_printf(unmatched, "%s%.*s", unmatched->len ? "," : "", (int)(end - pattern.start),
                                   pattern.start);
    }
}

/* Only the reader sees all the processes of a run, so the library leaves this to it. */
static void note_setting(struct profile *profile, const char *setting)
{
    int name_bytes = (int)strcspn(setting, "=");
    const char *value = setting + name_bytes + (setting[name_bytes] == '=');
    bool are_categories = g_str_has_prefix(setting, "CYGPROF_CATEGORIES=");
    g_autoptr(GString) unmatched = g_string_new(NULL);
    if (g_str_has_prefix(setting, DUMP_REFUSALS_PREFIX))
        notes_add_once(profile->warnings, "%s", value);
    else if (g_str_has_prefix(setting, "CYGPROF_SLOWER_THAN="))
        for (struct duration_rule rule; duration_next_rule(&value, &rule);)
            add_unmatched(unmatched, profile, (struct glob){rule.globs, rule.globs + rule.globs_bytes}, false,
                          false);
    else
        add_unmatched(unmatched, profile, glob_of(value), are_categories,
                      are_categories || g_str_has_prefix(setting, IDLE_SETTING) ||
                          g_str_has_prefix(setting, "--idle="));
    if (unmatched->len)
        notes_add_once(profile->warnings,
                       are_categories ? "No category matches %s in %.*s. cygprof list shows a program's."
                                      : "No function that ran matches %s in %.*s. Check the name: an inlined "
                                        "function may have no hooks.",
                       unmatched->str, name_bytes, setting);
}

void aggregate_note_unmatched(struct profile *profile, const struct query *query)
{
    static const char in_threads[] = "See them with --view threads.",
                      in_part[] = "For part of a name, put * on both sides, in quotes.";
    const struct {
        const char *kind, *option, *advice;
        const struct globs *globs;
    } options[] = {
        {"process", "process", in_threads, query->process}, {"thread", "thread", in_threads, query->thread},
        {"function", "function", in_part, query->function}, {"function", "parent", in_part, query->parent},
        {"function", "under", in_part, query->under},       {"function", "hide", in_part, query->hide}};
    /* This stands for the caller of the top functions. */
    if (query->parent)
        globs_match(query->parent, "");
    for (size_t i = 0; i < G_N_ELEMENTS(options) && (i == 0 || !query->process || profile->processes->len);
         i++) {
        g_autofree char *unmatched = globs_unmatched(options[i].globs);
        if (unmatched)
            profile_warn(profile, "No %s matches --%s %s. %s", options[i].kind, options[i].option, unmatched,
                         options[i].advice);
    }
    /* A pattern may have matched in a process that is left out. */
    g_autofree char **settings = text_set_sorted(profile->settings);
    for (char **setting = settings; *setting && !query->process; setting++)
        note_setting(profile, *setting);
    g_autofree char *idle = query->idle ? g_strconcat("--idle=", query->idle->typed, NULL) : NULL;
    if (idle)
        note_setting(profile, idle);
}

static int by_total(const void *a, const void *b)
{
    return NUMBER_ORDER((*(struct function *const *)b)->figures.total_ns,
                        (*(struct function *const *)a)->figures.total_ns);
}

void aggregate_note_aliases(struct profile *profile, const struct query *query)
{
    g_autoptr(GPtrArray) folded = g_ptr_array_new();
    FOR_EACH (struct function, function, profile->functions)
        if (function->symbol.aliases && !figures_are_empty(&function->figures) &&
            (!query->function || (function->marks & MARK_FUNCTION)))
            g_ptr_array_add(folded, function);
    g_ptr_array_sort(folded, by_total);
    for (unsigned i = 0; i < MIN(folded->len, ALIAS_NOTES); i++) {
        const struct symbol *symbol = &((const struct function *)folded->pdata[i])->symbol;
        g_autofree char *name = name_shorten(symbol->name, ALIAS_WIDTH);
        g_autoptr(GString) others = g_string_new(NULL);
        unsigned count = g_strv_length(symbol->aliases);
        for (unsigned j = 0; j < MIN(count, ALIASES_NAMED); j++) {
            g_autofree char *alias = name_shorten(symbol->aliases[j], ALIAS_WIDTH);
            g_string_append_printf(others, "%s%s", j ? ", " : "", alias);
        }
        if (count > ALIASES_NAMED)
            g_string_append_printf(others, " and %u more", count - ALIASES_NAMED);
        profile_warn(profile,
                     "The rows of %s also count the calls of %s: they are one piece of code, as when a "
                     "linker folds identical functions (--icf).",
                     name, others->str);
    }
    if (folded->len > ALIAS_NOTES)
        profile_warn(profile,
                     "%u more functions share their code with others. --function NAME says with which, and "
                     "the JSON has all their aliases.",
                     folded->len - ALIAS_NOTES);
}

/* Returns whether it was short by enough to tell. */
static bool cover(struct figures *figures)
{
    double short_ns = figures->self_ns - figures->total_ns;
    figures->total_ns = fmax(figures->total_ns, figures->self_ns);
    return !figures->partial && !figures_are_estimated(figures) &&
           short_ns > fmax(UNNOTICED_NS, UNNOTICED_SHARE * figures->self_ns);
}

/* Several threads may be in a span at once, and one that has not ended has no total yet. */
static bool is_call(const struct function *function)
{
    return function->kind != DUMP_KIND_SPAN;
}

/* A total is worked out from a node's durations and its open call, and a self time is kept beside them. They
 * can disagree if the dump changed while it or a snapshot was read. Self time is part of the total, so the
 * total is at least that. */
void aggregate_cover_self_times(struct profile *profile)
{
    const struct function *example = NULL;
    FOR_EACH (struct edge, edge, profile->edges)
        example = cover(&edge->figures) && is_call(edge->function) ? edge->function : example;
    FOR_EACH (struct function, function, profile->functions)
        example = cover(&function->figures) && is_call(function) ? function : example;
    FOR_EACH (struct node, node, profile->tree.nodes)
        example = cover(&node->figures) && is_call(node->function) ? node->function : example;
    FOR_EACH (struct thread, thread, profile->threads)
        cover(&thread->figures);
    FOR_EACH (struct gpu_zone, zone, profile->gpu_zones)
        cover(&zone->figures);
    FOR_EACH_ROW (struct process_edge, edge, profile->process_edges)
        cover(&edge->figures);
    if (example)
        profile_warn(
            profile,
            "Some totals, such as that of %s, are lower bounds: they were below the self time, and are "
            "raised to it. The dump was caught changing, or --hide gave adopted work to its giver.",
            example->symbol.name);
}

/* Where a filter leaves out some threads or some time, a span may begin in one part and end in another. */
void aggregate_note_spans(struct profile *profile, const struct query *query)
{
    FOR_EACH (const struct function, function, query->thread || query->since ? NULL : profile->functions) {
        uint64_t open = number_less(function->figures.begun, function->figures.calls);
        if (open && function->symbol.name)
            profile_warn(
                profile,
                "%s span%s of %s had not ended while cygprof was recording, and %s in none of its figures.",
                number_count(open).text, number_plural(open), function->symbol.name,
                open == 1 ? "is" : "are");
    }
}

void aggregate_note_budget(struct profile *profile)
{
    const struct cost *cost = &profile->cost;
    bool has_unseen = false;
    FOR_EACH (const struct edge, edge, profile->edges)
        has_unseen |= edge->figures.partial && edge->figures.estimate.calls;
    if (has_unseen)
        profile_warn(profile, "Rows marked partial (~) with an estimated count may lack time: %s.",
                     cost->period_ns > 0 ? "samples do not see inlined copies or a function's calls of itself"
                                         : "CYGPROF_SAMPLE=off takes no samples");
    if (cost->has_retired && cost->brief_cpu_ns > NOTABLE_BRIEF_SHARE * cost->cpu_ns)
        profile_warn(
            profile,
            "Processes too short for a spell of timing used %s of the CPU time. Estimated counts lack "
            "most of their calls of retired functions.",
            number_percent(cost->brief_cpu_ns / cost->cpu_ns).text);
    if (!cost_breaks_budget(cost))
        return;
    double share = cost_share(cost);
    g_ptr_array_insert(
        profile->warnings, 0,
        g_strdup_printf("The budget of %g%% was not held: cygprof added %s to the CPU time. That includes a "
                        "few microseconds for each wait; learning what to retire, which a longer run leaves "
                        "behind; and handlers, zones and kept functions, which stay timed at any cost.",
                        100 * cost->budget, number_percent(share / (1 - share)).text));
}

void aggregate_note_figures(struct profile *profile, bool is_torn)
{
    uint64_t unbucketed = 0;
    bool partial = false, unsplit = false;
    const struct function *gapped = NULL;
    unsigned gapped_count = 0;
    FOR_EACH (const struct function, function, profile->functions) {
        unbucketed = number_add(unbucketed, function->figures.unbucketed);
        partial |= function->figures.partial;
        bool has_lost_time = function->retirement.has_gaps && function->retirement.lacks_samples;
        gapped = has_lost_time ? function : gapped;
        gapped_count += has_lost_time;
    }
    FOR_EACH (const struct node, node, profile->tree.nodes)
        unsplit |= node_is(node, DUMP_NODE_UNSPLIT);
    if (gapped)
        profile_warn(
            profile,
            "%u function%s, such as %s, went untimed for a while before being brought back. Calls made "
            "meanwhile are not counted, and their time is their callers'.",
            gapped_count, number_plural(gapped_count), gapped->symbol.name);
    if (unbucketed)
        profile_warn(profile,
                     "The histograms had no room for %s call%s. Counts, totals and means include them; "
                     "percentiles that they could move are left out.",
                     number_count(unbucketed).text, number_plural(unbucketed));
    if (partial && !is_torn)
        profile_warn(profile,
                     "Rows marked partial (~) may lack calls or time, or have them under the wrong parent. "
                     "Past the call tree's cap, and within "
                     "folded recursion, the dump does not have the paths that --under, --hide and "
                     "CYGPROF_ADOPT need.%s",
                     profile_folds_plumbing(profile)
                         ? " Nor has it those for folding C++ plumbing: --plumbing is exact."
                         : "");
    if (unsplit)
        profile_warn(
            profile,
            "The call tree reached its cap. Calls along later paths cannot be split by path, and "
            "are listed apart by edge. They still count in the totals above them, and in every other view.");
}
