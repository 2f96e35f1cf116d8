/* A verdict in words. */
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/explain/roles.h"
#include "symbolizer/explain/verdict.h"
#include "symbolizer/explain/waits.h"
#include "symbolizer/symbols/names.h"

static const double OWN_WORTH_A_WORD = 0.05; /* of the call */

/* Of the call. Less is lost in the rounding of its duration. */
static const double LEAST_REST = 0.005;

const char *cause_name(enum cause cause, bool is_queued)
{
    static const char *const names[] = {
        [CAUSE_UNKNOWN] = "unknown",       [CAUSE_BLOCKED] = "blocked",
        [CAUSE_PREEMPTED] = "preempted",   [CAUSE_PAGE_FAULTS] = "page-faults",
        [CAUSE_MORE_CALLS] = "more-calls", [CAUSE_CPU] = "cpu"};
    return cause == CAUSE_BLOCKED && is_queued ? "queued" : names[cause];
}

/* Whether `ns` for which a step was blocked are mostly a span's time in no thread. */
static bool is_queued(const struct verdict *verdict, unsigned step, double ns)
{
    return !step && verdict->call->queued_ns > ns / 2;
}

const char *verdict_cause_name(const struct verdict *verdict)
{
    bool is_in_queue = is_queued(verdict, verdict->culprit, verdict_step(verdict, 0)->seen.blocked_ns);
    return cause_name(verdict->cause, is_in_queue);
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

static void append_count(GString *words, const struct verdict *verdict, const struct verdict_part *part,
                         int width)
{
    const struct step *counted = verdict_step(verdict, part->step);
    g_autofree char *name = name_of(verdict, part->step, width);
    double usual = step_is_usual(counted) ? counted->usual_calls : 0;
    const char *qualifier = fabs(usual - round(usual)) <= 0.02 ? ""
                            : counted->may_be_fewer            ? "at most "
                                                               : "about ";
    g_string_append_printf(words, " for at least %s calls of %s (usually %s%s)%s",
                           number_count(counted->seen.calls).text, name, qualifier,
                           usual > 0 ? number_count(number_round(usual)).text : "none",
                           counted->total_blocked_ns > part->ns / 2 ? ", mostly blocked" : "");
}

static bool has_other_like(const struct verdict *verdict, const struct verdict_part *part)
{
    for (const struct verdict_part *other = verdict->parts; other < verdict->parts + verdict->part_count;
         other++)
        if (other != part && other->cause == part->cause)
            return true;
    return false;
}

/* The outline gives a function's time with its callees', so the sentence says when it leaves them out. */
static void append_place(GString *words, const struct verdict *verdict, const struct verdict_part *part,
                         int width)
{
    if (part->scope == PART_ANYWHERE) {
        g_string_append(words, has_other_like(verdict, part) ? " elsewhere" : "");
        return;
    }
    const struct step *step = verdict_step(verdict, part->step);
    g_autofree char *name = name_of(verdict, part->step, width);
    bool lacks_callees = part->scope == PART_OWN_CODE && part->cause != CAUSE_BLOCKED &&
                         part->cause != CAUSE_PREEMPTED &&
                         step->total_ns - step->seen.self_ns >= LEAST_REST * step->total_ns;
    if (part->step)
        g_string_append_printf(words, " in %s%s", name, lacks_callees ? " itself" : "");
    else
        g_string_append(words, " in its own code");
}

static void append_blocked(GString *words, const struct verdict *verdict, const struct verdict_part *part,
                           int width)
{
    if (is_queued(verdict, part->step, part->ns)) {
        g_autofree char *queue = wait_queue_words(verdict->call->taker, width);
        g_string_append_printf(words, " %s", queue);
        return;
    }
    g_string_append(words, " blocked");
    append_place(words, verdict, part, width);
}

/* Only the wait that the call blocked in longest has a name. */
static void append_wait(GString *words, const struct verdict *verdict, const struct verdict_part *part,
                        int width)
{
    const struct slow_call *call = verdict->call;
    if (part->cause != CAUSE_BLOCKED || !call->wait.call || call->wait.kind == DUMP_WAIT_QUEUE ||
        call->wait_ns < part->ns / 2 || is_queued(verdict, part->step, part->ns) ||
        (part->scope != PART_ANYWHERE && verdict_step(verdict, part->step)->path->function != call->waiter))
        return;
    g_autofree char *object = wait_object_words(&call->wait, width),
                    *holder = wait_holder_words(&call->wait, width);
    g_string_append_printf(words, ", waiting for %s%s%s", object, holder ? ", held by " : "",
                           holder ? holder : "");
}

static void append_part(GString *words, const struct verdict *verdict, const struct verdict_part *part,
                        int width)
{
    g_string_append(words, number_duration(part->ns).text);
    switch (part->cause) {
    case CAUSE_MORE_CALLS:
        append_count(words, verdict, part, width);
        return;
    case CAUSE_BLOCKED:
        append_blocked(words, verdict, part, width);
        return;
    case CAUSE_PREEMPTED:
        g_string_append(words, " preempted");
        break;
    case CAUSE_PAGE_FAULTS:
        g_string_append_printf(words, " with %s page faults", number_count(verdict->faults).text);
        break;
    case CAUSE_CPU:
        if (part == verdict->parts || part[-1].cause != CAUSE_CPU)
            g_string_append(words, " computing");
        break;
    case CAUSE_UNKNOWN:
        break;
    }
    append_place(words, verdict, part, width);
}

/* Only the first part that has a place gets one, or the sentence would be too long to read. */
static bool append_landmark(GString *words, const struct verdict *verdict, const struct verdict_part *part,
                            int width)
{
    if (part->scope == PART_ANYWHERE)
        return false;
    const struct node *landmark = landmark_above(verdict, part->step);
    if (landmark) {
        g_autofree char *above = name_shorten(landmark->function->symbol.name, width);
        g_string_append_printf(words, ", under %s", above);
    }
    return true;
}

/* These are no parts, so they come after the rest and give no time that could be added to it. */
static void append_remarks(GString *words, const struct verdict *verdict)
{
    const struct slow_call *call = verdict->call;
    if (verdict->cause != CAUSE_CPU)
        return;
    double cpu_ns = slow_call_ns(call) - call->blocked_ns - call->preempted_ns;
    if (call->system_ns >= fmax(cpu_ns / 2, SYSTEM_IS_KNOWN_NS))
        g_string_append(words, "; most of the computing was in the kernel");
    if (verdict_step(verdict, verdict->culprit)->is_unsure)
        g_string_append(words, "; hooks that are retired in other calls may be why");
}

static char *cause_in_words(const struct verdict *verdict, int name_width)
{
    GString *words = g_string_new(verdict->cause == CAUSE_UNKNOWN ? "cause unknown" : "");
    bool has_landmark = false;
    for (unsigned i = 0; i < verdict->part_count; i++) {
        g_string_append(words, i ? "; " : words->len ? ", " : "");
        append_part(words, verdict, &verdict->parts[i], name_width);
        has_landmark = has_landmark || append_landmark(words, verdict, &verdict->parts[i], name_width);
        append_wait(words, verdict, &verdict->parts[i], name_width);
    }
    if (verdict->part_count && verdict->rest_ns >= LEAST_REST * slow_call_ns(verdict->call))
        g_string_append_printf(words, "; %s for the rest", number_duration(verdict->rest_ns).text);
    else if (!words->len)
        g_string_append_printf(words, "%s spread over many functions",
                               number_duration(verdict->rest_ns).text);
    append_remarks(words, verdict);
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
