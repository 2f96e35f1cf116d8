/* A verdict in words. */
#include <math.h>

#include "symbolizer/analysis/explain.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/symbols/names.h"

static const double WORTH_A_WORD = 0.2; /* of the time beyond a typical call */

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

/* The outermost call above the step that a typical call does not make, such as a rare command; or its caller.
 */
static unsigned landmark_above(const struct verdict *verdict, unsigned step)
{
    unsigned landmark = verdict_step(verdict, step)->parent;
    for (unsigned at = landmark; at; at = verdict_step(verdict, at)->parent)
        if (!isnan(verdict->p50_ns) && !step_is_usual(verdict_step(verdict, at)))
            landmark = at;
    return landmark;
}

static void append_count(GString *words, const struct verdict *verdict, int width)
{
    const struct step *counted = verdict_step(verdict, verdict->counted);
    g_autofree char *name = name_of(verdict, verdict->counted, width);
    double usual = step_is_usual(counted) ? counted->usual_calls : 0;
    g_string_append_printf(words, "for at least %s calls of %s (usually %s%s)",
                           number_count(counted->seen.calls).text, name,
                           fabs(usual - round(usual)) > 0.02 ? "about " : "",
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

static void append_others(GString *words, const struct verdict *verdict)
{
    const struct kept_call *call = verdict->call;
    double least_ns = WORTH_A_WORD * fmax(kept_ns(call) - fmax(verdict->p50_ns, 0), kept_ns(call) / 2);
    double cpu_ns = kept_ns(call) - call->blocked_ns - call->preempted_ns;
    bool is_off = verdict->cause == CAUSE_BLOCKED || verdict->cause == CAUSE_PREEMPTED;
    const struct {
        bool applies;
        double ns;
        const char *what;
    } others[] = {
        {verdict->cause == CAUSE_CPU && call->system_ns >= fmax(cpu_ns / 2, 20e6), call->system_ns,
         "of it in the kernel"},
        {verdict->cause != CAUSE_BLOCKED, call->blocked_ns,
         verdict->cause == CAUSE_MORE_CALLS ? "of it blocked" : "blocked"},
        {verdict->cause != CAUSE_PREEMPTED, call->preempted_ns, "preempted"},
        {is_off && cpu_ns - fmax(verdict->p50_ns, 0) >= least_ns, cpu_ns, "computing"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (others[i].applies && others[i].ns >= least_ns)
            g_string_append_printf(words, "; %s %s", number_duration(others[i].ns).text, others[i].what);
}

char *verdict_reason(const struct verdict *verdict, int name_width)
{
    if (verdict->cause == CAUSE_UNKNOWN && !verdict->has_culprit)
        return g_strdup("cause unknown");
    GString *words = g_string_new(NULL);
    append_cause(words, verdict, name_width);
    unsigned landmark =
        landmark_above(verdict, verdict->cause == CAUSE_MORE_CALLS ? verdict->counted : verdict->culprit);
    g_autofree char *above = name_of(verdict, landmark, name_width);
    if (landmark)
        g_string_append_printf(words, ", under %s", above);
    append_others(words, verdict);
    return g_string_free(words, FALSE);
}

char *verdict_words(const struct verdict *verdict, int name_width)
{
    g_autofree char *name = name_of(verdict, 0, name_width), *reason = verdict_reason(verdict, name_width);
    uint64_t calls = verdict->call->path->figures.calls;
    g_autofree char *usual =
        !isnan(verdict->p50_ns)
            ? g_strdup_printf(" (usually %s)", number_duration(verdict->p50_ns).text)
            : g_strdup(calls == 1 && verdict->call->path->function->figures.calls == 1 ? " (its only call)"
                                                                                       : "");
    return g_strdup_printf("%s took %s%s: %s", name, number_duration(kept_ns(verdict->call)).text, usual,
                           reason);
}
