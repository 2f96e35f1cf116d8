/* Warnings that come from looking at the finished profile. */
#include "symbolizer/aggregate/parts.h"
#include "symbolizer/base/numbers.h"

void aggregate_note_unmatched(struct profile *profile, const struct query *query)
{
    if (query->process && profile->processes->len == 0) {
        profile_warn(profile, "No process matches --process %s. See them with --view threads.",
                     query->process->typed);
        return;
    }
    if (query->thread && profile->threads->len == 0)
        profile_warn(profile, "No thread matches --thread %s. See them with --view threads.",
                     query->thread->typed);
    unsigned marks = 0;
    FOR_EACH (const struct function, function, profile->functions)
        marks |= function->marks;
    if (query->parent && globs_match(query->parent, ""))
        marks |= MARK_PARENT;
    const struct {
        const char *option;
        const struct globs *globs;
        unsigned mark;
    } given[] = {{"function", query->function, MARK_FUNCTION},
                 {"parent", query->parent, MARK_PARENT},
                 {"under", query->under, MARK_UNDER},
                 {"hide", query->hide, MARK_HIDE}};
    for (size_t i = 0; i < G_N_ELEMENTS(given); i++)
        if (given[i].globs && !(marks & given[i].mark))
            profile_warn(profile,
                         "No function matches --%s %s. For part of a name, put * on both sides, in quotes.",
                         given[i].option, given[i].globs->typed);
}

void aggregate_note_figures(struct profile *profile)
{
    uint64_t unbucketed = 0;
    bool partial = false, unsplit = false;
    const struct function *gapped = NULL;
    unsigned gapped_count = 0;
    FOR_EACH (const struct function, function, profile->functions) {
        unbucketed = number_add(unbucketed, function->figures.unbucketed);
        partial |= function->figures.partial;
        gapped = function->has_gaps ? function : gapped;
        gapped_count += function->has_gaps;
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
    if (partial)
        profile_warn(profile,
                     "Rows marked partial (~) may lack calls or time: past the call tree's cap, and within "
                     "folded recursion, the dump does not have the paths that --under, --hide and "
                     "CYGPROF_ADOPT need.");
    if (unsplit)
        profile_warn(
            profile,
            "The call tree reached its cap. Calls along later paths cannot be split by path, and "
            "are listed apart by edge. They still count in the totals above them, and in every other view.");
}
