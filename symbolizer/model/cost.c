#include "symbolizer/model/cost.h"

#include <math.h>

#include "symbolizer/model/figures.h"

/* The model weighs as much as this many samples. */
static const double PRIOR_PERIODS = 10;
/* Near 1, a small error in the share would be a huge one in the slowdown. */
static const double GREATEST_SHARE = 0.95;
/* Under a budget, what the model lacks beyond this is samples and spells, which follow no row's calls. */
static const double GREATEST_BUDGETED_FACTOR = 3;
static const double BUDGET_MARGIN = 1.5, BUDGET_SLACK_NS = 10e6;

void cost_merge(struct cost *into, const struct cost *from)
{
    into->hooks_ns += from->hooks_ns;
    into->other_ns += from->other_ns;
    into->cpu_ns += from->cpu_ns;
    into->sampled_ns += from->sampled_ns;
    into->sampled_own_ns += from->sampled_own_ns;
    into->period_ns = fmax(into->period_ns, from->period_ns);
    into->brief_cpu_ns += from->brief_cpu_ns;
    into->budget = fmax(into->budget, from->budget);
    into->has_retired |= from->has_retired;
    into->has_plain_hooks |= from->has_plain_hooks;
}

void cost_subtract(struct cost *later, const struct cost *earlier, double tick_ratio)
{
    later->hooks_ns = subtract_ns(later->hooks_ns, earlier->hooks_ns * tick_ratio);
    later->other_ns = subtract_ns(later->other_ns, earlier->other_ns * tick_ratio);
    later->cpu_ns = subtract_ns(later->cpu_ns, earlier->cpu_ns);
    later->sampled_ns = subtract_ns(later->sampled_ns, earlier->sampled_ns);
    later->sampled_own_ns = subtract_ns(later->sampled_own_ns, earlier->sampled_own_ns);
    later->brief_cpu_ns = subtract_ns(later->brief_cpu_ns, earlier->brief_cpu_ns);
}

bool cost_is_measured(const struct cost *cost)
{
    return cost->sampled_ns > 0 && cost->sampled_ns >= PRIOR_PERIODS * cost->period_ns;
}

double cost_share(const struct cost *cost)
{
    double share = cost->cpu_ns > 0 ? (cost->hooks_ns + cost->other_ns) / cost->cpu_ns : NAN;
    double prior_ns = PRIOR_PERIODS * cost->period_ns;
    if (cost->sampled_ns > 0 && !isnan(share))
        share = (cost->sampled_own_ns + prior_ns * fmin(share, 1)) / (cost->sampled_ns + prior_ns);
    else if (cost_is_measured(cost))
        share = cost->sampled_own_ns / cost->sampled_ns;
    return share > GREATEST_SHARE ? GREATEST_SHARE : share;
}

double cost_hooks_ns(const struct cost *cost)
{
    double all_ns = cost_share(cost) * cost->cpu_ns;
    if (!(cost->sampled_ns > 0) || isnan(all_ns))
        return cost->hooks_ns;
    /* The long work is wall time, so it may be more than all that the samples found. */
    double modelled_part = cost->hooks_ns / (cost->hooks_ns + cost->other_ns);
    return fmax(fmax(all_ns - cost->other_ns, all_ns * fmin(modelled_part, 1) / 2), 0);
}

double cost_row_factor(const struct cost *cost)
{
    double factor = cost->hooks_ns > 0 ? cost_hooks_ns(cost) / cost->hooks_ns : 1;
    return cost->budget > 0 ? fmin(factor, GREATEST_BUDGETED_FACTOR) : factor;
}

bool cost_breaks_budget(const struct cost *cost)
{
    double cpu_ns = fmax(cost->cpu_ns, cost->sampled_ns), library_ns = cost_share(cost) * cpu_ns;
    return cost->budget > 0 &&
           library_ns > BUDGET_MARGIN * cost->budget * (cpu_ns - library_ns) + BUDGET_SLACK_NS;
}
