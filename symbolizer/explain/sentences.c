/* A verdict in words. */
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/explain/roles.h"
#include "symbolizer/explain/verdict.h"
#include "symbolizer/symbols/names.h"

static const double OWN_WORTH_A_WORD = 0.05; /* of the call */
static const double WORTH_A_WORD = 0.2;      /* of the time beyond a typical call */

const char *cause_name(enum cause cause)
{
    static const char *const names[] = {
        [CAUSE_UNKNOWN] = "unknown",       [CAUSE_BLOCKED] = "blocked",
        [CAUSE_PREEMPTED] = "preempted",   [CAUSE_PAGE_FAULTS] = "page-faults",
        [CAUSE_MORE_CALLS] = "more-calls", [CAUSE_CPU] = "cpu"};
    return names[cause];
}

static char *name_of(const struct verdict *verdict, unsigned step, int width)
{
    return name_shorten(verdict_step(verdict, step)->path->function->symbol.name, width);
}

/* The outermost of the call's callers that its own caller hardly ever calls; or NULL. */
static const struct node *rare_caller_of(const struct slow_call *call)
{
    for (unsigned i = call->stack_count; i-- > 0;) {
        const struct node *path = call->stack[i];
        if (path->parent && path->figures.calls &&
            path->figures.calls <= path->parent->figures.calls / ROUTINE_CALLS)
            return path;
    }
    return NULL;
}

/* The outermost call above the step that is out of the routine, such as a rare command; else its caller,
 * unless that is the call itself. */
static const struct node *landmark_above(const struct verdict *verdict, unsigned step)
{
    const struct node *rare = rare_caller_of(verdict->call);
    if (rare)
        return rare;
    unsigned landmark = verdict_step(verdict, step)->parent;
    for (unsigned at = landmark; at; at = verdict_step(verdict, at)->parent)
        if (!isnan(verdict_step(verdict, at)->usual_calls) && !step_is_usual(verdict_step(verdict, at)))
            landmark = at;
    return landmark ? verdict_step(verdict, landmark)->path : NULL;
}

static void append_count(GString *words, const struct verdict *verdict, int width)
{
    const struct step *counted = verdict_step(verdict, verdict->counted);
    g_autofree char *name = name_of(verdict, verdict->counted, width);
    double usual = step_is_usual(counted) ? counted->usual_calls : 0;
    const char *qualifier = fabs(usual - round(usual)) <= 0.02 ? ""
                            : counted->may_be_fewer            ? "at most "
                                                               : "about ";
    g_string_append_printf(words, "for at least %s calls of %s (usually %s%s)",
                           number_count(counted->seen.calls).text, name, qualifier,
                           usual > 0 ? number_count(number_round(usual)).text : "none");
}

static void append_cause(GString *words, const struct verdict *verdict, int width)
{
    const struct step *culprit = verdict_step(verdict, verdict->culprit);
    bool is_unknown = verdict->cause == CAUSE_UNKNOWN;
    g_string_append_printf(words, "%s%s ", is_unknown ? "cause unknown, " : "",
                           number_duration(is_unknown ? culprit->seen.self_ns : verdict->cause_ns).text);
    if (verdict->cause == CAUSE_MORE_CALLS) {
        append_count(words, verdict, width);
        return;
    }
    if (verdict->cause == CAUSE_PAGE_FAULTS)
        g_string_append_printf(words, "with %s page faults ", number_count(verdict->faults).text);
    else if (!is_unknown)
        g_string_append_printf(words, "%s ",
                               verdict->cause == CAUSE_CPU ? "computing" : cause_name(verdict->cause));
    g_autofree char *name = name_of(verdict, verdict->culprit, width);
    if (!verdict->has_culprit)
        g_string_append(words, "somewhere in it");
    else
        g_string_append_printf(words, "in %s", verdict->culprit ? name : "its own code");
}

static void append_time(GString *words, double ns, const char *what)
{
    g_string_append_printf(words, "; %s %s", number_duration(ns).text, what);
}

static void append_waits(GString *words, const struct verdict *verdict, double least_ns)
{
    const struct slow_call *call = verdict->call;
    bool is_blocked = verdict->cause == CAUSE_BLOCKED, is_preempted = verdict->cause == CAUSE_PREEMPTED;
    bool is_part = verdict->cause == CAUSE_MORE_CALLS && call->blocked_ns <= verdict->cause_ns;
    if (call->blocked_ns - (is_blocked ? verdict->cause_ns : 0) >= least_ns)
        append_time(words, call->blocked_ns,
                    is_blocked ? "blocked in all"
                    : is_part  ? "of it blocked"
                               : "blocked");
    if (call->preempted_ns - (is_preempted ? verdict->cause_ns : 0) >= least_ns)
        append_time(words, call->preempted_ns, is_preempted ? "preempted in all" : "preempted");
}

/* Computing that would have been a stall by itself is told of, however much preemption came on top. */
static void append_computing(GString *words, const struct verdict *verdict, double least_ns)
{
    const struct slow_call *call = verdict->call;
    double cpu_ns = slow_call_ns(call) - call->blocked_ns - call->preempted_ns;
    bool is_off = verdict->cause == CAUSE_BLOCKED || verdict->cause == CAUSE_PREEMPTED;
    double untold_ns = cpu_ns - fmax(verdict->p50_ns, 0) - (is_off ? 0 : verdict->cause_ns);
    if (untold_ns >=
        fmin(least_ns, fmax(NOTABLE_CPU_NS, WORTH_A_WORD * (slow_call_ns(call) - call->preempted_ns))))
        append_time(words, cpu_ns, is_off ? "computing" : "computing in all");
    if (verdict->cause == CAUSE_CPU &&
        call->system_ns >= fmax(fmax(cpu_ns / 2, SYSTEM_IS_KNOWN_NS), least_ns))
        append_time(words, fmin(call->system_ns, cpu_ns), "in the kernel");
}

static char *cause_in_words(const struct verdict *verdict, int name_width)
{
    if (verdict->cause == CAUSE_UNKNOWN && !verdict->has_culprit)
        return g_strdup("cause unknown");
    GString *words = g_string_new(NULL);
    append_cause(words, verdict, name_width);
    const struct node *landmark =
        landmark_above(verdict, verdict->cause == CAUSE_MORE_CALLS ? verdict->counted : verdict->culprit);
    if (landmark) {
        g_autofree char *above = name_shorten(landmark->function->symbol.name, name_width);
        g_string_append_printf(words, ", under %s", above);
    }
    double call_ns = slow_call_ns(verdict->call);
    double least_ns = WORTH_A_WORD * fmax(call_ns - fmax(verdict->p50_ns, 0), call_ns / 2);
    append_waits(words, verdict, least_ns);
    if (verdict->cause != CAUSE_UNKNOWN && verdict->call->has_usage)
        append_computing(words, verdict, least_ns);
    if (verdict->cause == CAUSE_CPU && verdict_step(verdict, verdict->culprit)->is_unsure)
        g_string_append(words, "; hooks that are retired in other calls may be why");
    return g_string_free(words, FALSE);
}

char *verdict_reason(const struct verdict *verdict, int name_width)
{
    g_autofree char *cause = cause_in_words(verdict, name_width);
    if (verdict->call->own_ns >= OWN_WORTH_A_WORD * slow_call_ns(verdict->call))
        return g_strdup_printf("%s; cygprof paused it for another %s", cause,
                               number_duration(verdict->call->own_ns).text);
    return g_steal_pointer(&cause);
}

char *verdict_sentence(const struct verdict *verdict, int name_width)
{
    g_autofree char *name = name_of(verdict, 0, name_width), *reason = verdict_reason(verdict, name_width);
    const struct figures *all = &verdict->call->path->function->figures;
    bool is_only =
        verdict->call->path->figures.calls == 1 && figures_all_calls(all) == 1 && !all->estimate.is_uncounted;
    g_autofree char *usual = !isnan(verdict->p50_ns)
                                 ? g_strdup_printf(" (usually %s)", number_duration(verdict->p50_ns).text)
                                 : g_strdup(is_only ? " (its only call)" : "");
    return g_strdup_printf("%s took %s%s: %s", name, number_duration(slow_call_ns(verdict->call)).text, usual,
                           reason);
}
