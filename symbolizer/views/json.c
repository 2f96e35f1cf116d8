/* Writes a row at a time, each on a line, so that memory does not follow the size of the report. */
#include <math.h>

#include "symbolizer/base/scratch.h"
#include "symbolizer/views/sections.h"
#include "symbolizer/views/view.h"

enum { SCHEMA = 1 };

static json_object *of_run(const struct profile *profile)
{
    json_object *processes = json_object_new_array();
    FOR_EACH (const struct process, process, profile->processes) {
        json_object *object = json_object_new_object();
        json_put_count(object, "pid", process->pid);
        json_put(object, "command", json_texts(process->command, g_strv_length(process->command)));
        json_put_text(object, "title", process->title);
        json_put_text(object, "state", process_state_name(process->state));
        json_put_text(object, "host", process->host);
        json_put(object, "rank", process->rank < 0 ? NULL : json_object_new_int(process->rank));
        json_put(object, "pauses", pauses_json(process->pauses));
        json_object_array_add(processes, object);
    }
    json_object *run = json_object_new_object();
    json_put_ns(run, "wall_ns", profile_wall_ns(profile));
    json_put_ns(run, "overhead_ns", cost_hooks_ns(&profile->cost));
    bool can_tell = profile->cost.budget > 0 && !isnan(cost_share(&profile->cost));
    json_put(run, "budget_held",
             can_tell ? json_object_new_boolean(!cost_breaks_budget(&profile->cost)) : NULL);
    json_put(run, "pauses", pauses_json(profile->has_uncounted_pauses ? NULL : &profile->pauses));
    json_put(run, "warnings", json_texts((char **)profile->warnings->pdata, profile->warnings->len));
    json_put(run, "processes", processes);
    return run;
}

json_object *view_json_row(const struct view *view, const enum column_id *fields, const struct row *row)
{
    json_object *object = json_object_new_object();
    for (const enum column_id *id = fields; *id; id++) {
        struct cell cell = cell_get(row, *id);
        json_put(object, column_get(*id)->key, cell_json(&cell, *id));
        cell_clear(&cell);
    }
    if (view->add_to_json)
        view->add_to_json(object, row);
    return object;
}

static void write_rows(FILE *out, const struct profile *profile, const struct view *view, const GArray *rows)
{
    g_autofree enum column_id *fields = view_fields(view, profile);
    (void)fprintf(out, ",\n \"%s\":[", view->key ? view->key : view->name);
    for (unsigned i = 0; i < rows->len; i++) {
        json_write(out, i ? ",\n  " : "\n  ", view_json_row(view, fields, rows_at(rows, i)));
    }
    (void)fputs("]", out);
}

/* The functions that `rows` give the ids of, and the retired ones, which may have no row. */
static GArray *functions_named(const struct profile *profile, const GArray *rows)
{
    g_autofree bool *named = SCRATCH_NEW(bool, profile->functions->len);
    FOR_EACH_ROW (const struct row, row, rows) {
        if (row->function)
            named[row->function->id] = true;
        if (row->parent)
            named[row->parent->id] = true;
    }
    GArray *functions = rows_new();
    FOR_EACH (const struct function, function, profile->functions) {
        if (named[function->id] || function->retirement.retired)
            rows_add(functions, row_of_function(function));
    }
    return functions;
}

static void write_json(FILE *out, const struct report *report)
{
    (void)fprintf(out, "{\"schema\":%d,\n \"run\":", SCHEMA);
    json_write(out, "", of_run(report->profile));
    g_autoptr(GArray) rows = view_data_rows(report);
    const struct view *appendix = report->view->appendix;
    g_autoptr(GArray) appended = appendix ? appendix->rows(report) : rows_new();
    if (report->view != &VIEW_FUNCTIONS) {
        g_autoptr(GArray) all = g_array_append_vals(g_array_copy(appended), rows->data, rows->len);
        g_autoptr(GArray) functions = functions_named(report->profile, all);
        write_rows(out, report->profile, &VIEW_FUNCTIONS, functions);
    }
    write_rows(out, report->profile, report->view, rows);
    if (appendix)
        write_rows(out, report->profile, appendix, appended);
    (void)fputs("}\n", out);
}

const struct format FORMAT_JSON = {
    .name = "json", .files = "*.json", .write = write_json, .holds_warnings = true};
