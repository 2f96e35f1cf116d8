/* Writes a row at a time, each on a line, so that memory does not follow the size of the report. */
#include <json.h>
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/views/view.h"

enum { SCHEMA = 1 };

static void put(json_object *object, const char *key, json_object *value)
{
    json_object_object_add_ex(object, key, value,
                              JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT);
}

static void write_and_free(FILE *out, json_object *object)
{
    (void)fputs(json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE), out);
    json_object_put(object);
}

static json_object *of_strings(char *const *strings, size_t count)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < count; i++)
        json_object_array_add(array, json_object_new_string(strings[i]));
    return array;
}

static json_object *of_run(const struct profile *profile)
{
    json_object *processes = json_object_new_array();
    for (unsigned i = 0; i < profile->processes->len; i++) {
        const struct process *process = profile->processes->pdata[i];
        json_object *object = json_object_new_object();
        put(object, "pid", json_object_new_uint64(process->pid));
        put(object, "command", of_strings(process->command, g_strv_length(process->command)));
        put(object, "state", json_object_new_string(process_state_name(process->state)));
        put(object, "host", json_object_new_string(process->host));
        put(object, "rank", process->rank < 0 ? NULL : json_object_new_int(process->rank));
        json_object_array_add(processes, object);
    }
    json_object *run = json_object_new_object();
    put(run, "wall_ns", json_object_new_uint64(number_round(profile_wall_ns(profile))));
    double hooks_ns = profile->cost.hooks_ns;
    put(run, "overhead_ns", isnan(hooks_ns) ? NULL : json_object_new_uint64(number_round(hooks_ns)));
    put(run, "warnings", of_strings((char **)profile->warnings->pdata, profile->warnings->len));
    put(run, "processes", processes);
    return run;
}

static json_object *of_cell(const struct row *row, enum column_id id)
{
    struct cell cell = cell_get(row, id);
    json_object *value = !cell.known ? NULL
                         : cell.text ? json_object_new_string(cell.text)
                         : column_get(id)->kind == CELL_REAL
                             ? json_object_new_double_s(cell.real, number_exact(cell.real).text)
                         : column_get(id)->kind == CELL_FLAG ? json_object_new_boolean(cell.number != 0)
                                                             : json_object_new_uint64(cell.number);
    cell_clear(&cell);
    return value;
}

json_object *view_json_row(const struct view *view, const enum column_id *fields, const struct row *row)
{
    json_object *object = json_object_new_object();
    for (const enum column_id *id = fields; *id; id++)
        put(object, column_get(*id)->key, of_cell(row, *id));
    if (view->add_to_json)
        view->add_to_json(object, row);
    return object;
}

static void write_rows(FILE *out, const struct profile *profile, const struct view *view, const GArray *rows)
{
    g_autofree enum column_id *fields = view_fields(view, profile);
    (void)fprintf(out, ",\n \"%s\":[", view->key ? view->key : view->name);
    for (unsigned i = 0; i < rows->len; i++) {
        (void)fputs(i ? ",\n  " : "\n  ", out);
        write_and_free(out, view_json_row(view, fields, rows_at(rows, i)));
    }
    (void)fputs("]", out);
}

/* The functions that `rows` give the ids of, and the retired ones, which may have no row. */
static GArray *functions_named(const struct profile *profile, const GArray *rows)
{
    g_autofree bool *named = SCRATCH_NEW(bool, profile->functions->len);
    for (unsigned i = 0; i < rows->len; i++) {
        const struct row *row = rows_at(rows, i);
        if (row->function)
            named[row->function->id] = true;
        if (row->parent)
            named[row->parent->id] = true;
    }
    GArray *functions = rows_new();
    for (unsigned i = 0; i < profile->functions->len; i++) {
        const struct function *function = profile->functions->pdata[i];
        if (named[i] || function->retired)
            g_array_append_vals(functions, &(struct row){.function = function, .figures = &function->figures},
                                1);
    }
    return functions;
}

static void write_json(FILE *out, const struct report *report)
{
    (void)fprintf(out, "{\"schema\":%d,\n \"run\":", SCHEMA);
    write_and_free(out, of_run(report->profile));
    g_autoptr(GArray) rows = view_data_rows(report);
    const struct view *annex = report->view->annex;
    g_autoptr(GArray) annexed = annex ? annex->rows(report) : rows_new();
    if (report->view != &VIEW_FUNCTIONS) {
        g_autoptr(GArray) all = g_array_append_vals(g_array_copy(annexed), rows->data, rows->len);
        g_autoptr(GArray) functions = functions_named(report->profile, all);
        write_rows(out, report->profile, &VIEW_FUNCTIONS, functions);
    }
    write_rows(out, report->profile, report->view, rows);
    if (annex)
        write_rows(out, report->profile, annex, annexed);
    (void)fputs("}\n", out);
}

const struct format FORMAT_JSON = {.name = "json", .write = write_json, .holds_warnings = true};
