#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/export/html_data.h"
#include "symbolizer/model/tags.h"
#include "symbolizer/views/sections.h"

/* Of the slow calls that are no row of their own: a function's page shows them. */
enum { MOST_OTHERS = 2000, NAME_WIDTH = 60 };

static json_object *of_step(struct html_writer *writer, const struct step *step)
{
    json_object *object = html_link(writer, step->path->function);
    json_put_count(object, "depth", step->depth);
    json_put_count(object, "calls", step->seen.calls);
    json_put_count(object, "faults", step->seen.faults);
    json_put_ns(object, "self_ns", step->seen.self_ns);
    json_put_ns(object, "blocked_ns", step->seen.blocked_ns);
    json_put_ns(object, "preempted_ns", step->seen.preempted_ns);
    json_put_ns(object, "total_ns", step->total_ns);
    json_put_ns(object, "first_ns", step->first_ns);
    json_put_rounded(object, "usual_calls", step->usual_calls);
    json_put_ns(object, "usual_self_ns", step->usual_self_ns);
    json_put_ns(object, "usual_blocked_ns", step->usual_blocked_ns);
    json_put_ns(object, "usual_total_ns", step->usual_total_ns);
    return object;
}

static void add_lists(struct html_writer *writer, json_object *object, const struct verdict *verdict)
{
    const struct slow_call *call = verdict->call;
    json_object *outline = json_object_new_array(), *stack = json_object_new_array(),
                *native = json_object_new_array();
    for (unsigned i = 0; i < verdict->outline->len; i++)
        json_object_array_add(outline, of_step(writer, verdict_step(verdict, i)));
    for (unsigned i = call->stack_count; i-- > 0;)
        json_object_array_add(stack, html_link(writer, call->stack[i]->function));
    for (unsigned i = call->native_stack ? g_strv_length(call->native_stack) : 0; i-- > 0;)
        json_object_array_add(native, html_text(call->native_stack[i]));
    json_put(object, "outline", outline);
    json_put(object, "stack", stack);
    json_put_count(object, "outer_calls", number_less(call->depth, call->stack_count));
    json_put(object, "native_stack", native);
}

static json_object *of_around(struct html_writer *writer, const struct slow_call *around)
{
    if (!around)
        return NULL;
    json_object *object = html_link(writer, around->path->function);
    json_put_ns(object, "duration_ns", slow_call_ns(around));
    json_put_ns(object, "p50_ns", explain_p50_ns(around->path));
    return object;
}

/* In microseconds, as a JavaScript number cannot hold the nanoseconds since 1970. */
static void add_times_of_day(json_object *object, const struct slow_call *call)
{
    double start_ns = slow_call_unix_ns(call), end_ns = start_ns + slow_call_ns(call) + fmax(call->own_ns, 0);
    json_put_count(object, "time_us", number_round(fmin(start_ns, 0x1p64) / 1e3));
    json_put_count(object, "end_us", number_round(fmin(end_ns, 0x1p64) / 1e3));
}

json_object *html_verdict(struct html_writer *writer, const struct verdict *verdict, const char *kind)
{
    static const enum column_id fields[] = {COLUMNS_OF_LINK, COLUMNS_OF_PLACE, COLUMN_START,
                                            COLUMN_DURATION, COLUMN_CAUSE,     COLUMN_END};
    const struct node *path = verdict->call->path;
    json_object *object = html_cells(
        writer, &(struct row){.function = path->function, .parent = path->caller, .verdict = verdict},
        fields);
    g_autofree char *reason = verdict_reason(verdict, NAME_WIDTH);
    html_put_text(object, "kind", kind);
    json_put_flag(object, "notable", verdict_is_notable(verdict));
    json_put_ns(object, "p50_ns", verdict->p50_ns);
    html_put_text(object, "reason", reason);
    json_put(object, "culprit", verdict->has_culprit ? json_object_new_uint64(verdict->culprit) : NULL);
    json_put_ns(object, "unitemised_ns", verdict->unitemised_ns);
    json_put(object, "wait", html_wait_subject(writer, &verdict->call->wait));
    g_autofree char *tags = tags_words(verdict->call->tags);
    json_put_text(object, "tags", tags);
    json_put_ns(object, "wait_ns", verdict->call->wait_ns);
    json_put(object, "waiter", html_link(writer, verdict->call->waiter));
    json_put(object, "around", of_around(writer, verdict->around));
    add_times_of_day(object, verdict->call);
    add_lists(writer, object, verdict);
    return object;
}

static void add_rows(struct html_writer *writer, const GArray *verdicts, const char *list, GHashTable *added)
{
    for (unsigned i = 0, kept = html_keep(writer, list, verdicts->len); i < kept; i++) {
        const struct verdict *verdict = &g_array_index(verdicts, struct verdict, i);
        html_list_add(writer, html_verdict(writer, verdict, verdict->is_phase ? "phase" : "incident"));
        g_hash_table_add(added, (void *)verdict->call);
    }
}

static void add_others(struct html_writer *writer, GHashTable *added)
{
    const struct profile *profile = writer->report->profile;
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    FOR_EACH (struct slow_call, call, profile->tree.slow_calls) {
        bool is_frame = call->number != 0;
        if (!is_frame && !g_hash_table_contains(added, call) && !writer->roles[call->path->id].holds_idle &&
            query_chooses(writer->report->query, call->path->caller, call->path->function))
            g_ptr_array_add(others, call);
    }
    g_autoptr(explainer_t) explainer = explainer_new(&profile->tree);
    for (unsigned i = 0, kept = html_keep_few(writer, "slow calls", others->len, MOST_OTHERS); i < kept;
         i++) {
        struct verdict verdict = explain_call(explainer, others->pdata[i]);
        html_list_add(writer, html_verdict(writer, &verdict, "other"));
        verdict_clear(&verdict);
    }
}

static json_object *of_wait(struct html_writer *writer, const struct row *row)
{
    static const enum column_id fields[] = {COLUMNS_OF_LINK, COLUMN_IDLE, COLUMN_WAITS, COLUMN_END};
    return html_cells(writer, row, fields);
}

void html_write_slow(struct html_writer *writer)
{
    g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
    html_list_begin(writer, "slow_calls");
    add_rows(writer, writer->slow->incidents, "slow calls", added);
    add_rows(writer, writer->slow->phases, "long calls", added);
    add_others(writer, added);
    html_list_end(writer);
    html_write_list(writer, "waits", slow_wait_rows(writer->slow->waits), of_wait);
}
