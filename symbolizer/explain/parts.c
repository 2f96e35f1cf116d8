/* Divides a slow call's duration into a few parts that share no time. Waits are parts of their own. The time
 * on the CPU is divided along the outline: a step is *opened* into its own code and its callees if it has
 * most of that time, or if the cause lies in it. Any other step is one part with all that it called. */
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/explain/verdict.h"

/* Of the time beyond a typical call, less preemption. A cause with less only has the most of many small
 * shares, and to lead with it would mislead. */
static const double LEAD_SHARE = 0.25;

/* A part is named from this share of the same time, and from this share of the whole call. */
static const double WORK_SHARE = 0.1, CALL_SHARE = 0.05;

/* A culprit whose own code has this much of its time is given with its callees, as in its line of the
 * outline. */
static const double OWN_SHARE = 0.6;

struct divider {
    const struct verdict *verdict;
    struct verdict_part lead; /* the cause's; it has no time if there is none */
    GArray *others;           /* struct verdict_part */
    double least_ns;
    double unplaced_waits_ns; /* in the call, but in no step */
};

/* A kept callee's time is known without its items, but the waits that no step has may lie in it. */
static double running_ns(const struct divider *divider, const struct step *step)
{
    return fmax(step->itemised_ns, step->total_ns - divider->unplaced_waits_ns) - step->total_blocked_ns -
           step->total_preempted_ns;
}

static double own_running_ns(const struct step *step)
{
    return step->seen.self_ns - step->seen.blocked_ns - step->seen.preempted_ns;
}

static struct verdict_part part_of_cause(const struct divider *divider)
{
    const struct verdict *verdict = divider->verdict;
    struct verdict_part part = {.cause = verdict->cause,
                                .scope = verdict->has_culprit ? PART_OWN_CODE : PART_ANYWHERE,
                                .step = verdict->culprit,
                                .ns = verdict->cause_ns};
    const struct step *culprit = verdict_step(verdict, verdict->culprit);
    if (verdict->cause == CAUSE_MORE_CALLS) {
        const struct step *counted = verdict_step(verdict, verdict->counted);
        part.scope = PART_WITH_CALLEES;
        part.step = verdict->counted;
        part.ns = running_ns(divider, counted) + counted->total_blocked_ns;
    } else if (verdict->cause == CAUSE_CPU && verdict->culprit &&
               part.ns >= OWN_SHARE * running_ns(divider, culprit)) {
        part.scope = PART_WITH_CALLEES;
        part.ns = running_ns(divider, culprit);
    } else if (verdict->cause == CAUSE_UNKNOWN && verdict->has_culprit) {
        part.ns = own_running_ns(culprit);
    }
    return part;
}

static bool is_wait(enum cause cause)
{
    return cause == CAUSE_BLOCKED || cause == CAUSE_PREEMPTED;
}

static bool is_above(const struct verdict *verdict, unsigned outer, unsigned inner)
{
    while (inner > outer)
        inner = verdict_step(verdict, inner)->parent;
    return inner == outer;
}

/* Whether the lead has that step's blocked time, or for any other cause its time on the CPU. */
static bool is_in_lead(const struct divider *divider, unsigned index, enum cause cause)
{
    const struct verdict_part *lead = &divider->lead;
    if (!(lead->ns > 0))
        return false;
    if (lead->scope == PART_WITH_CALLEES)
        return is_above(divider->verdict, lead->step, index) &&
               (!is_wait(cause) || lead->cause == CAUSE_MORE_CALLS);
    bool is_alike = is_wait(cause) ? lead->cause == cause : !is_wait(lead->cause);
    return is_alike && (lead->scope == PART_ANYWHERE || lead->step == index);
}

/* What a typical call does too is no news, and is left to the rest. */
static bool offer(struct divider *divider, struct verdict_part part, double usual_ns)
{
    bool is_news = verdict_beyond(divider->verdict, part.ns, usual_ns) >= divider->least_ns;
    if (is_news)
        g_array_append_val(divider->others, part);
    return is_news;
}

static void divide_waits(struct divider *divider)
{
    const struct verdict *verdict = divider->verdict;
    const struct verdict_part *lead = &divider->lead;
    double blocked_ns = verdict->call->blocked_ns - (lead->cause == CAUSE_BLOCKED ? lead->ns : 0);
    for (unsigned i = 0; i < verdict->outline->len; i++) {
        const struct step *step = verdict_step(verdict, i);
        struct verdict_part part = {CAUSE_BLOCKED, PART_OWN_CODE, i, step->seen.blocked_ns};
        if (is_in_lead(divider, i, CAUSE_BLOCKED) ? lead->cause != CAUSE_BLOCKED
                                                  : offer(divider, part, step->usual_blocked_ns))
            blocked_ns -= part.ns;
    }
    offer(divider, (struct verdict_part){CAUSE_BLOCKED, PART_ANYWHERE, 0, blocked_ns}, 0);

    /* Where a call is preempted is mere chance, so only the lead says where. */
    double preempted_ns = verdict->call->preempted_ns - (lead->cause == CAUSE_PREEMPTED ? lead->ns : 0);
    offer(divider, (struct verdict_part){CAUSE_PREEMPTED, PART_ANYWHERE, 0, preempted_ns}, 0);
}

static void divide_running(struct divider *divider)
{
    const struct verdict *verdict = divider->verdict;
    const struct verdict_part *lead = &divider->lead;
    enum cause cause = verdict->call->has_usage ? CAUSE_CPU : CAUSE_UNKNOWN;
    double all_ns = slow_call_ns(verdict->call) - verdict->call->blocked_ns - verdict->call->preempted_ns;
    g_autofree bool *opened = SCRATCH_NEW(bool, verdict->outline->len);
    for (unsigned i = 0; i < verdict->outline->len; i++) {
        const struct step *step = verdict_step(verdict, i);
        bool is_taken = is_in_lead(divider, i, cause);
        if ((i && !opened[step->parent]) || (is_taken && lead->scope == PART_WITH_CALLEES))
            continue;
        opened[i] = !i || running_ns(divider, step) > all_ns / 2 ||
                    (lead->ns > 0 && !is_wait(lead->cause) && is_above(verdict, i, lead->step));
        if (!opened[i])
            offer(divider, (struct verdict_part){cause, PART_WITH_CALLEES, i, running_ns(divider, step)},
                  step->usual_total_ns - step->usual_blocked_ns);
        else if (!is_taken)
            offer(divider, (struct verdict_part){cause, PART_OWN_CODE, i, own_running_ns(step)},
                  step->usual_self_ns - step->usual_blocked_ns);
    }
}

static int largest_first(const void *a, const void *b)
{
    return NUMBER_ORDER(((const struct verdict_part *)b)->ns, ((const struct verdict_part *)a)->ns);
}

/* The kernel's times and the hooks' come from different clocks, so a part may have to be cut to fit. */
static void add_part(struct verdict *verdict, struct verdict_part part)
{
    part.ns = fmin(part.ns, verdict->rest_ns);
    if (!(part.ns > 0) || verdict->part_count == MOST_PARTS)
        return;
    verdict->parts[verdict->part_count++] = part;
    verdict->rest_ns -= part.ns;
}

void verdict_find_parts(struct verdict *verdict)
{
    const struct slow_call *call = verdict->call;
    const struct step *whole = verdict_step(verdict, 0);
    double work_ns = verdict_beyond(verdict, slow_call_ns(call), verdict->p50_ns) - call->preempted_ns;
    g_autoptr(GArray) others = ARRAY_NEW(verdict_part, NULL);
    struct divider divider = {
        .verdict = verdict,
        .others = others,
        .least_ns = fmax(WORK_SHARE * work_ns, CALL_SHARE * slow_call_ns(call)),
        .unplaced_waits_ns = fmax(
            call->blocked_ns + call->preempted_ns - whole->total_blocked_ns - whole->total_preempted_ns, 0)};
    struct verdict_part cause = part_of_cause(&divider);
    if (is_wait(cause.cause) || fmax(cause.ns, verdict->cause_ns) >= LEAD_SHARE * work_ns)
        divider.lead = cause;
    divide_waits(&divider);
    divide_running(&divider);
    g_array_sort(others, largest_first);

    verdict->rest_ns = slow_call_ns(call);
    add_part(verdict, divider.lead);
    FOR_EACH_ROW (const struct verdict_part, part, others)
        add_part(verdict, *part);
    /* Preemption is none of the program's doing, so it does not come between the parts that are. */
    for (unsigned i = divider.lead.ns > 0; i + 1 < verdict->part_count; i++)
        if (verdict->parts[i].cause == CAUSE_PREEMPTED) {
            struct verdict_part preempted = verdict->parts[i];
            verdict->parts[i] = verdict->parts[i + 1];
            verdict->parts[i + 1] = preempted;
        }
}
