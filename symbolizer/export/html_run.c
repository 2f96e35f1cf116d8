#include "symbolizer/analysis/cost.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/export/html_data.h"
#include "symbolizer/views/marks.h"

static int earliest_first(const void *a, const void *b)
{
    return NUMBER_ORDER((*(struct process *const *)a)->start_unix_ns,
                        (*(struct process *const *)b)->start_unix_ns);
}

static json_object *of_processes(struct html_writer *writer)
{
    const struct profile *profile = writer->report->profile;
    double start_unix_ns = profile_start_unix_ns(profile);
    g_autoptr(GPtrArray) processes = g_ptr_array_new();
    g_ptr_array_extend(processes, profile->processes, NULL, NULL);
    g_ptr_array_sort(processes, earliest_first);
    json_object *array = json_object_new_array();
    for (unsigned i = 0, kept = html_keep(writer, "processes", processes->len); i < kept; i++) {
        const struct process *process = processes->pdata[i];
        g_autofree char *arguments = g_strjoinv(" ", process->command + (process->command[0] != NULL));
        json_object *object = json_object_new_object();
        html_put_count(object, "pid", process->pid);
        html_put(object, "rank", process->rank < 0 ? NULL : json_object_new_int(process->rank));
        html_put_text(object, "name", process->name);
        html_put_text(object, "arguments", arguments);
        html_put_text(object, "state", process_state_name(process->state));
        html_put_ns(object, "start_ns", process->start_unix_ns - start_unix_ns);
        html_put_ns(object, "wall_ns", process->wall_ns);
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
    uint64_t threads = 0;
    for (unsigned i = 0; i < profile->threads->len; i++)
        threads += ((struct thread *)profile->threads->pdata[i])->tenants;
    struct report unwrapped = *writer->report;
    unwrapped.screen = (struct screen){.width = HTML_TEXT_LENGTH};
    g_autoptr(GString) cost = g_string_new(NULL);
    marks_explain(cost, &unwrapped);

    json_object *run = json_object_new_object();
    html_put_text(run, "version", CYGPROF_VERSION);
    html_put_ns(run, "wall_ns", profile_wall_ns(profile));
    html_put_ns(run, "self_ns", writer->self_ns);
    html_put_ns(run, "work_ns", writer->work_ns);
    html_put_count(run, "calls", profile_calls(profile));
    html_put_count(run, "threads", threads);
    html_put_real(run, "cost_share", cost_share(&profile->cost));
    html_put_text(run, "cost", g_strchomp(cost->str));
    html_put(run, "filters", of_filters(writer->report->query));
    html_put(run, "warnings", of_warnings(writer));
    html_put(run, "processes", of_processes(writer));
    return run;
}
