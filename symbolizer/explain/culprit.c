/* From a call's outline to its culprit and its cause. */
#include <math.h>

#include "symbolizer/explain/verdict.h"

/* The library does not look into shorter stretches, and an interrupt can take as long. */
static const double LEAST_GROWTH_NS = 100e3;

/* Of the growth. On a busy machine whatever computes for long is also preempted for as long, so preemption
 * must outweigh the rest; by far, where the call is seen to have done something else than usual. */
static const double PREEMPTED_OVER_CPU = 0.7, PREEMPTED_OVER_OTHERS = 0.9;

/* Less work than this, amid preemption, may be only the cost of being switched in again. */
static const double LEAST_WORK_NS = 1e6;

/* A fault takes a few microseconds, or up to a millisecond for a huge page. The kernel's own share of the
 * time tells more, where it is known. */
static const double SURE_FAULT_NS = 2e3, LIKELY_FAULT_NS = 6e3, HUGE_FAULT_NS = 1e6;
static const double FAULTS_SYSTEM_SHARE = 0.4;

/* The most that a loop spends of its own on one turn, where no typical call tells. */
static const double TURN_NS = 1e3;

enum { LEAST_FAULTS = 8, LEAST_NEW_CALLS = 8 };

/* A call that is no slower than usual is judged as if it had no typical call. */
static bool is_compared(const struct verdict *verdict)
{
    return slow_call_ns(verdict->call) > 1.1 * verdict->p50_ns;
}

double verdict_beyond(const struct verdict *verdict, double ns, double usual_ns)
{
    return is_compared(verdict) ? ns - usual_ns : ns;
}

static double growth_of(const struct verdict *verdict, unsigned index)
{
    const struct step *step = verdict_step(verdict, index);
    return verdict_beyond(verdict, step->seen.self_ns, step->usual_self_ns);
}

static double work_of(const struct verdict *verdict, unsigned index)
{
    return growth_of(verdict, index) - verdict_step(verdict, index)->seen.preempted_ns;
}

static double excess_of(const struct verdict *verdict)
{
    return verdict_beyond(verdict, slow_call_ns(verdict->call), verdict->p50_ns);
}

/* Faults in short calls are not itemised, and are taken to be the culprit's if it did much of the work. */
static uint64_t faults_of(const struct verdict *verdict)
{
    const struct slow_call *call = verdict->call;
    const struct slow_item *seen = &verdict_step(verdict, verdict->culprit)->seen;
    if (work_of(verdict, verdict->culprit) - seen->blocked_ns <
        (excess_of(verdict) - call->preempted_ns - call->blocked_ns) / 4)
        return seen->faults;
    double faults = (double)call->faults;
    for (unsigned i = 0; i < verdict->outline->len; i++)
        faults -= i == verdict->culprit ? 0 : (double)verdict_step(verdict, i)->seen.faults;
    return MAX((uint64_t)fmin(fmax(faults, 0), 0x1p63), seen->faults);
}

static bool is_faulting(const struct verdict *verdict, double cpu_ns)
{
    double each_ns = cpu_ns / fmax((double)verdict->faults, 1);
    if (verdict->faults < LEAST_FAULTS || each_ns > HUGE_FAULT_NS)
        return false;
    if (cpu_ns < SYSTEM_IS_KNOWN_NS)
        return each_ns <= LIKELY_FAULT_NS;
    return each_ns <= SURE_FAULT_NS || verdict->call->system_ns >= FAULTS_SYSTEM_SHARE * cpu_ns;
}

/* How much of the culprit's growth the calls of `counted` account for at their usual cost. */
static double due_to_count(const struct verdict *verdict, const struct step *counted)
{
    const struct step *culprit = verdict_step(verdict, verdict->culprit);
    double times = (double)counted->seen.calls / counted->usual_calls;
    /* None of its calls was nearly as long as all of them here, however few of them were counted. */
    if (counted == culprit && culprit->seen.self_ns > 4 * culprit->path->figures.finished.max_ns)
        times = fmax(times, culprit->seen.self_ns / figures_percentile(&culprit->path->figures, 900) /
                                culprit->usual_calls);
    return step_is_usual(counted) && times >= 2 ? culprit->usual_self_ns * (times - 1) : 0;
}

/* Whether a single one of its calls did half of their work, so that their number explains nothing. The
 * longest call of a path that is out of the routine was most likely made here, even if it was not kept. */
static bool has_one_long_call(const struct verdict *verdict, const struct step *step)
{
    double longest_ns = step->path->figures.finished.max_ns;
    if (step_is_usual(step) || longest_ns > slow_call_ns(verdict->call))
        longest_ns = step->longest_ns;
    return longest_ns >= (step->total_ns + step->total_preempted_ns) / 2;
}

/* Whether the count has grown more than the cost of each has. */
static bool is_mainly_count(const struct verdict *verdict, double own_ns)
{
    const struct step *counted = verdict_step(verdict, verdict->counted);
    double calls = (double)counted->seen.calls;
    if (has_one_long_call(verdict, counted))
        return false;
    if (step_is_usual(counted))
        return calls / counted->usual_calls * due_to_count(verdict, counted) >= own_ns;
    return calls >= LEAST_NEW_CALLS && (verdict->counted == verdict->culprit || own_ns <= calls * TURN_NS);
}

/* Many more of the usual waits, even if each is somewhat longer too; as long as none of them is the stall. */
static bool is_more_waits(const struct verdict *verdict, double own_ns)
{
    const struct step *counted = verdict_step(verdict, verdict->counted);
    return verdict->counted == verdict->culprit && step_is_usual(counted) &&
           counted->path->figures.finished.max_ns < own_ns / 2 && is_mainly_count(verdict, own_ns);
}

/* The culprit, or if it is a loop, the callee that it has called so much more often. */
static unsigned find_counted(const struct verdict *verdict)
{
    unsigned counted = verdict->culprit;
    double most = (double)verdict_step(verdict, counted)->seen.calls;
    if (most >= 2 * fmax(verdict_step(verdict, counted)->usual_calls, 1) &&
        !has_one_long_call(verdict, verdict_step(verdict, counted)))
        return counted;
    for (unsigned i = counted + 1; i < verdict->outline->len; i++) {
        const struct step *step = verdict_step(verdict, i);
        double more = (double)step->seen.calls - step->usual_calls;
        if (step->parent == verdict->culprit && more > fmax(most, LEAST_NEW_CALLS)) {
            most = more;
            counted = i;
        }
    }
    return counted;
}

static void set_cause(struct verdict *verdict, enum cause cause, double ns)
{
    verdict->cause = cause;
    verdict->cause_ns = fmin(ns, slow_call_ns(verdict->call));
}

/* The calls and the loop that made them, less preemption. */
static void explain_by_count(struct verdict *verdict)
{
    const struct step *counted = verdict_step(verdict, verdict->counted);
    const struct slow_item *loop = &verdict_step(verdict, counted->parent)->seen;
    double loop_ns = verdict->counted ? loop->self_ns - loop->preempted_ns : 0;
    set_cause(verdict, CAUSE_MORE_CALLS, loop_ns + counted->itemised_ns - counted->total_preempted_ns);
}

static void explain_by_culprit(struct verdict *verdict)
{
    const struct step *step = verdict_step(verdict, verdict->culprit);
    const struct slow_item *seen = &step->seen;
    double growth_ns = growth_of(verdict, verdict->culprit), own_ns = growth_ns - seen->preempted_ns;
    double blocked_ns = fmax(verdict_beyond(verdict, seen->blocked_ns, step->usual_blocked_ns), 0);
    double cpu_ns = seen->self_ns - seen->blocked_ns - seen->preempted_ns;
    bool counts = is_compared(verdict), is_busy = seen->preempted_ns < PREEMPTED_OVER_OTHERS * growth_ns;
    verdict->counted = counts ? find_counted(verdict) : verdict->culprit;
    counts &= !verdict_step(verdict, verdict->counted)->is_unsure;

    if (is_busy && counts &&
        (due_to_count(verdict, verdict_step(verdict, verdict->counted)) >= own_ns / 2 ||
         (blocked_ns >= own_ns / 2 && is_more_waits(verdict, own_ns)))) {
        explain_by_count(verdict);
        return;
    }
    if (!verdict->call->has_usage)
        return;
    if (is_busy && blocked_ns >= own_ns / 2)
        set_cause(verdict, CAUSE_BLOCKED, seen->blocked_ns);
    else if (is_busy && is_faulting(verdict, own_ns - blocked_ns))
        set_cause(verdict, CAUSE_PAGE_FAULTS, cpu_ns);
    else if (is_busy && counts && is_mainly_count(verdict, own_ns))
        explain_by_count(verdict);
    else if (seen->preempted_ns >= PREEMPTED_OVER_CPU * growth_ns)
        set_cause(verdict, CAUSE_PREEMPTED, seen->preempted_ns);
    else if (own_ns >= LEAST_GROWTH_NS)
        set_cause(verdict, CAUSE_CPU, cpu_ns);
}

/* A callee that was kept as a slow call itself has a known duration, however little of it is itemised. This
 * blames the innermost that has most of the extra work, with all that it called. */
static void explain_by_kept_callee(struct verdict *verdict)
{
    const struct slow_call *call = verdict->call;
    const struct step *whole = verdict_step(verdict, 0);
    double waits_ns = call->blocked_ns + call->preempted_ns;
    double unplaced_ns = fmax(waits_ns - whole->total_blocked_ns - whole->total_preempted_ns, 0);
    double least_ns = fmax((excess_of(verdict) - waits_ns) / 2, LEAST_GROWTH_NS);
    for (unsigned i = 1; call->has_usage && i < verdict->outline->len; i++) {
        const struct step *step = verdict_step(verdict, i);
        double ns = step->total_ns - unplaced_ns - step->total_blocked_ns - step->total_preempted_ns;
        if (step->longest_ns > 0 && verdict_beyond(verdict, ns, step->usual_total_ns) > least_ns) {
            verdict->has_culprit = true;
            verdict->culprit = i;
            set_cause(verdict, CAUSE_CPU, ns);
        }
    }
}

/* With no culprit, the totals of the call may still tell. */
static void explain_as_whole(struct verdict *verdict)
{
    const struct slow_call *call = verdict->call;
    double excess_ns = excess_of(verdict);
    if (call->blocked_ns >= slow_call_ns(call) - excess_ns / 2)
        set_cause(verdict, CAUSE_BLOCKED, call->blocked_ns);
    else if (call->preempted_ns >= PREEMPTED_OVER_CPU * excess_ns)
        set_cause(verdict, CAUSE_PREEMPTED, call->preempted_ns);
    else
        explain_by_kept_callee(verdict);
}

static unsigned step_with_most(const struct verdict *verdict,
                               double (*ns_of)(const struct verdict *, unsigned))
{
    unsigned most = 0;
    for (unsigned i = 1; i < verdict->outline->len; i++)
        most = ns_of(verdict, i) > ns_of(verdict, most) ? i : most;
    return most;
}

/* Whether a step with `ns` of `all_ns` has the most. The time that is not itemised might all be one other
 * function's; but if that is only because there were more functions than items, none had much of it. */
static bool surely_leads(const struct verdict *verdict, double ns, double all_ns)
{
    bool is_full = verdict->call->item_count == DUMP_SLOW_ITEMS && all_ns > 100 * LEAST_GROWTH_NS;
    return ns > 0 && (is_full || ns >= fmin(verdict->unitemised_ns, all_ns / 2));
}

/* On a busy machine a call that works for long is preempted here and there, and where is mere chance. */
static void find_culprit(struct verdict *verdict)
{
    unsigned grown = step_with_most(verdict, growth_of), worker = step_with_most(verdict, work_of);
    double excess_ns = excess_of(verdict), work_ns = excess_ns - verdict->call->preempted_ns;
    bool goes_by_work = verdict_step(verdict, grown)->seen.preempted_ns < PREEMPTED_OVER_CPU * excess_ns &&
                        verdict->call->preempted_ns < PREEMPTED_OVER_OTHERS * excess_ns &&
                        work_of(verdict, worker) >= LEAST_WORK_NS &&
                        surely_leads(verdict, work_of(verdict, worker), work_ns);
    verdict->has_culprit = goes_by_work || surely_leads(verdict, growth_of(verdict, grown), excess_ns);
    verdict->culprit = goes_by_work ? worker : verdict->has_culprit ? grown : 0;
}

void verdict_find_culprit(struct verdict *verdict)
{
    find_culprit(verdict);
    verdict->faults = faults_of(verdict);
    if (verdict->has_culprit)
        explain_by_culprit(verdict);
    else
        explain_as_whole(verdict);
}
