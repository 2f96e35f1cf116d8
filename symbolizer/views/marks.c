/* What text reports say of the profiler's own cost: marks on rows, and the lines that explain them. */
#include "symbolizer/views/sections.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/views/style.h"

/* Below this share of the CPU time, the hooks are not worth acting on. */
static const double NOTABLE_SHARE = 0.05;

const char *marks_of(const struct row *row)
{
    const struct function *function = row->about_parent ? row->parent : row->function;
    if (function && function->retirement.retired)
        return " †";
    return row->figures && figures_are_mostly_hooks(row->figures) ? " *" : "";
}

static bool is_mostly_zones(const struct profile *profile)
{
    double calls = 0;
    FOR_EACH (const struct function, function, profile->functions)
        calls += function->kind == DUMP_KIND_FUNCTION ? 0 : (double)function->figures.calls;
    return calls > (double)profile_calls(profile) / 2;
}

static const char *advice_for(const struct profile *profile)
{
    const struct cost *cost = &profile->cost;
    double hooks_ns = cost_hooks_ns(cost);
    bool is_notable = hooks_ns >= NOTABLE_SHARE * cost->cpu_ns && hooks_ns > 0;
    if (is_mostly_zones(profile))
        return is_notable ? " No budget retires zones: leave out the busiest with CYGPROF_CATEGORIES or "
                            "CYGPROF_SKIP."
                          : "";
    if (cost->budget <= 0)
        return is_notable ? " To cut that, set CYGPROF_OVERHEAD=3%." : "";
    if (cost->has_retired && cost->has_plain_hooks)
        return " Retired hooks of -finstrument-functions still slow the code: build with cygprof cc.";
    return "";
}

void marks_explain(GString *out, const struct report *report)
{
    const struct profile *profile = report->profile;
    double share = cost_share(&profile->cost);
    unsigned retired = 0, unsampled = 0;
    bool any_mostly_hooks = false;
    FOR_EACH (const struct function, function, profile->functions) {
        retired += function->retirement.retired;
        unsampled += function->retirement.retired && function->retirement.lacks_samples;
    }
    FOR_EACH (const struct edge, edge, profile->edges)
        any_mostly_hooks |= !edge->function->retirement.retired && figures_are_mostly_hooks(&edge->figures);
    g_autoptr(GString) text = g_string_new(NULL);
    if (share > 0)
        g_string_printf(text, "Hooks took about %s of the CPU time, a slowdown of %.*f×%s. ",
                        number_percent(share).text, share < 0.5 ? 2 : 1, 1 / (1 - share),
                        cost_is_measured(&profile->cost) ? "" : " (estimated)");
    if (any_mostly_hooks)
        g_string_append(text, "* is mostly hooks. ");
    if (retired)
        g_string_append_printf(text, "† is retired (%s)%s. ", number_count(retired).text,
                               unsampled == retired ? ": its later time is its caller's"
                               : unsampled          ? ": unless estimated, its later time is its caller's"
                                                    : "");
    else if (profile->cost.has_retired && !(profile->cost.budget > 0 && profile->cost.period_ns > 0))
        g_string_append(text, "Functions retired before the fork count as their callers. ");
    if (profile_has_estimates(profile))
        g_string_append(text, "≈ is estimated, from CPU samples and short spells of timing. ");
    if (profile->cost.has_estimated_waits)
        g_string_append(text, "Time off the CPU is estimated for calls that usually wait. ");
    if (text->len)
        g_string_append(g_string_truncate(text, text->len - 1), advice_for(profile));
    if (profile_folds_plumbing(profile))
        g_string_append_printf(text, "%sC++ plumbing is folded: --plumbing shows it.", text->len ? " " : "");
    if (text->len == 0)
        return;
    style_paragraph(out, &report->screen, share >= NOTABLE_SHARE ? STYLE_NOTICE : STYLE_FAINT, "", text->str);
}
