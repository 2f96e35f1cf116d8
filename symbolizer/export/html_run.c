#include "symbolizer/base/text.h"
#include "symbolizer/export/html_data.h"
#include "symbolizer/views/sections.h"

static json_object *of_processes(struct html_writer *writer)
{
    const struct profile *profile = writer->report->profile;
    g_autoptr(GPtrArray) processes = profile_processes_by_start(profile);
    json_object *array = json_object_new_array();
    for (unsigned i = 0, kept = html_keep(writer, "processes", processes->len); i < kept; i++) {
        const struct process *process = processes->pdata[i], *first = processes->pdata[0];
        g_autofree char *arguments = g_strjoinv(" ", process->command + (process->command[0] != NULL));
        json_object *object = json_object_new_object();
        json_put_count(object, "pid", process->pid);
        json_put(object, "rank", process->rank < 0 ? NULL : json_object_new_int(process->rank));
        html_put_text(object, "name", process_label(process));
        html_put_text(object, "arguments", arguments);
        html_put_text(object, "state", process_state_name(process->state));
        json_put_ns(object, "start_ns", process->start_unix_ns - first->start_unix_ns);
        json_put_ns(object, "wall_ns", process->wall_ns);
        json_object_array_add(array, object);
    }
    return array;
}

static json_object *of_warnings(struct html_writer *writer)
{
    const GPtrArray *warnings = writer->report->profile->warnings;
    json_object *array = json_object_new_array();
    for (unsigned i = 0, kept = html_keep(writer, "warnings", warnings->len); i < kept; i++)
        json_object_array_add(array, html_text(warnings->pdata[i]));
    g_autoptr(GArray) rows = view_edge_rows(writer->report);
    g_autofree char *pauses = pauses_note(writer->report->profile, &VIEW_EDGES, rows);
    if (pauses)
        json_object_array_add(array, html_text(pauses));
    return array;
}

static json_object *of_filters(const struct query *query)
{
    const struct {
        const char *option;
        const struct globs *globs;
    } all[] = {{"process", query->process}, {"thread", query->thread},     {"under", query->under},
               {"hide", query->hide},       {"function", query->function}, {"parent", query->parent}};
    json_object *object = json_object_new_object();
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i].globs)
            html_put_text(object, all[i].option, all[i].globs->typed);
    g_autofree char *snapshot = query->since ? text_clean(text_base_name(query->since)) : NULL;
    if (snapshot)
        html_put_text(object, "since", snapshot);
    return object;
}

json_object *html_run(struct html_writer *writer)
{
    const struct profile *profile = writer->report->profile;
    struct report unwrapped = *writer->report;
    unwrapped.screen = (struct screen){.width = HTML_TEXT_LENGTH};
    g_autoptr(GString) cost = g_string_new(NULL);
    marks_explain(cost, &unwrapped);

    json_object *run = json_object_new_object();
    html_put_text(run, "version", CYGPROF_VERSION);
    json_put_ns(run, "wall_ns", profile_wall_ns(profile));
    json_put_ns(run, "self_ns", writer->self_ns);
    json_put_ns(run, "work_ns", writer->work_ns);
    json_put_count(run, "calls", profile_calls(profile));
    json_put_count(run, "threads", profile_thread_count(profile));
    json_put_rounded(run, "cost_share", cost_share(&profile->cost));
    json_put_flag(run, "breaks_budget", cost_breaks_budget(&profile->cost));
    html_put_text(run, "cost", g_strchomp(cost->str));
    json_put(run, "filters", of_filters(writer->report->query));
    json_put(run, "warnings", of_warnings(writer));
    json_put(run, "processes", of_processes(writer));
    return run;
}
