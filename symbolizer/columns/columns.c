#include "symbolizer/columns/columns.h"

#include <math.h>
#include <string.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/explain/makeup.h"
#include "symbolizer/explain/waits.h"
#include "symbolizer/model/frames.h"
#include "symbolizer/model/series.h"
#include "symbolizer/model/tags.h"

enum { OPEN_CALLS_SHOWN = 64, SUMMARY_WIDTH = 80 };

#define EVENT_KIND(id) (DUMP_EVENT_IS_CLOCK(DUMP_EVENT_##id) ? CELL_DURATION : CELL_COUNT)
#define EVENT_COLUMNS(id, name, key)                                                                         \
    {key, name, EVENT_KIND(id), 0}, {"self_" key, "self " name, EVENT_KIND(id), 0},

#define DESCRIBE(id, key, title, kind, ...) [COLUMN_##id] = {key, (title) ? (title) : (key), CELL_##kind, 0},
#define DESCRIBE_PERCENTILE(id, key, title, per_mille, ...)                                                  \
    [COLUMN_##id] = {key, title, CELL_DURATION, per_mille},

static const struct column ALL[] = {COLUMNS(DESCRIBE, DESCRIBE_PERCENTILE)[COLUMN_FIRST_EVENT] =
                                        DUMP_EVENTS(EVENT_COLUMNS)};

const struct column *column_get(enum column_id id)
{
    return &ALL[id];
}

enum column_id column_find(const enum column_id *among, const char *key, GError **error)
{
    g_autofree char *with_unit = g_strconcat(key, "_ns", NULL);
    g_autoptr(GString) keys = g_string_new(NULL);
    for (; *among; among++) {
        const char *known = ALL[*among].key;
        if (g_ascii_strcasecmp(key, known) == 0 || g_ascii_strcasecmp(with_unit, known) == 0 ||
            g_strcmp0(key, ALL[*among].title) == 0)
            return *among;
        g_string_append_printf(keys, "%s%s", keys->len ? ", " : "", known);
    }
    error_set(error, "this view has no column '%s'. --sort takes: %s. The _ns may be left out.", key,
              keys->str);
    return COLUMN_END;
}

enum column_id column_of_event(const char *key)
{
    for (enum column_id id = COLUMN_FIRST_EVENT; id <= COLUMN_LAST_EVENT; id++)
        if (g_ascii_strcasecmp(key, ALL[id].key) == 0 || g_ascii_strcasecmp(key, ALL[id].title) == 0)
            return id;
    return COLUMN_END;
}

static const struct cell UNKNOWN = {0};

static struct cell of_text(const char *text)
{
    return (struct cell){.known = text, .text = text};
}

static struct cell of_new_text(char *text)
{
    return (struct cell){.known = text, .text = text, .owned = text};
}

static struct cell of_number(uint64_t number)
{
    return (struct cell){.known = true, .number = number};
}

static struct cell of_real(double value)
{
    return isnan(value) ? UNKNOWN : of_number(number_round(value));
}

static struct cell of_share(double share)
{
    return (struct cell){.known = true, .real = round(share * 1e4) / 1e4};
}

static struct cell of_time(double unix_ns)
{
    return of_new_text(g_strdup(number_time(unix_ns).text));
}

static struct cell of_name(const struct function *function)
{
    return function ? of_text(function->symbol.name) : UNKNOWN;
}

/* The line of a row of samples, or else that of the row's function. */
static struct native_place place_of(const struct row *row)
{
    const struct function *function = row->about_parent ? row->parent : row->function;
    if (row->sample.cpu_ns > 0 || !function)
        return row->sample.native.call;
    return (struct native_place){
        .module = function->symbol.module, .file = function->symbol.file, .line = function->symbol.line};
}

static struct cell of_source(struct native_place place)
{
    return place.file ? of_new_text(g_strdup_printf("%s:%d", text_base_name(place.file), place.line))
                      : of_text(place.module ? text_base_name(place.module) : NULL);
}

static struct cell of_open_calls(const GArray *calls)
{
    if (calls->len == 0)
        return UNKNOWN;
    unsigned first = (unsigned)number_less(calls->len, OPEN_CALLS_SHOWN);
    GString *stack = g_string_new(first ? "..." : NULL);
    for (unsigned i = first; i < calls->len; i++)
        g_string_append_printf(stack, "%s%s", i ? " > " : "",
                               g_array_index(calls, struct open_call, i).function->symbol.name);
    return of_new_text(g_string_free(stack, FALSE));
}

static struct cell of_callers(const struct slow_call *call)
{
    GString *stack = g_string_new(call->depth > call->stack_count ? "..." : NULL);
    for (unsigned i = call->stack_count; i-- > 0;)
        g_string_append_printf(stack, "%s%s", stack->len ? " > " : "", call->stack[i]->function->symbol.name);
    return of_new_text(g_string_free(stack, FALSE));
}

static struct cell of_culprit(const struct verdict *verdict)
{
    return of_name(verdict_step(verdict, verdict->culprit)->path->function);
}

static struct cell of_value(const struct series *series, double value)
{
    return (struct cell){.known = series->count && isfinite(value), .real = value};
}

static struct cell of_gpu_mean(const struct row *row, int count)
{
    const struct gpu_counts *counts = &row->gpu_zone->counts;
    return counts->calls ? of_real((double)counts->counts[count] / (double)counts->calls) : UNKNOWN;
}

static struct cell of_native(const char *names)
{
    GString *stack = g_string_new(names);
    g_string_replace(stack, NATIVE_SEPARATOR, " > ", 0);
    return of_new_text(g_string_free(stack, FALSE));
}

static struct cell of_event(const struct event_counts *counts, enum column_id id)
{
    if (!counts || isnan(counts->self[column_event(id)]))
        return UNKNOWN;
    return of_real((column_is_self_event(id) ? counts->self : counts->total)[column_event(id)]);
}

struct cell cell_get(const struct row *row, enum column_id id)
{
    const struct function *function = row->about_parent ? row->parent : row->function;
    const struct figures *figures = row->figures;
    const struct node *path = row->path;
    const struct edge *edge = row->edge;
    const struct thread *thread = row->thread;
    const struct slow_call *call = row->verdict ? row->verdict->call : NULL;
    const struct makeup_part *part = row->part;
    const struct wait_subject *wait = call          ? &call->wait
                                      : part        ? &part->wait
                                      : row->waited ? &row->waited->subject
                                                    : NULL;
    const struct series *series = row->series;
    const struct frame_set *set = row->frame_set;
    const struct sample *sample = &row->sample;
    /* A thread has no histogram unless functions were chosen: durations of all together would mean nothing.
     */
    const struct figures *timed =
        figures && figures_have_durations(figures) && (!thread || figures->histogram.length) ? figures : NULL;
    const struct moments *spread = path ? (path->spread_unknown ? NULL : &path->spread)
                                        : (!edge || edge->spread_unknown ? NULL : &edge->spread);
    const struct moments *ranks = edge && !edge->ranks_unknown && edge->ranks.count ? &edge->ranks : NULL;

#define GET(id, key, title, kind, is_known, cell)                                                            \
    case COLUMN_##id:                                                                                        \
        return (is_known) ? (cell) : UNKNOWN;
#define GET_PERCENTILE(id, key, title, per_mille, is_known, of)                                              \
    GET(id, key, title, DURATION, is_known, of_real(figures_percentile(of, per_mille)))
    switch (id) {
        /* NOLINTNEXTLINE(bugprone-branch-clone): some columns differ only in their names. */
        COLUMNS(GET, GET_PERCENTILE)
    default:
        return id && figures ? of_event(figures->events, id) : UNKNOWN;
    }
}

struct cell cell_shown(const struct row *row, enum column_id id)
{
    if (id == COLUMN_CALLS && row->figures && figures_total_is_estimated(row->figures))
        return figures_all_calls(row->figures) ? of_number(figures_all_calls(row->figures)) : UNKNOWN;
    unsigned per_mille = ALL[id].per_mille;
    return per_mille && row->figures && !figures_support(row->figures, per_mille) ? UNKNOWN
                                                                                  : cell_get(row, id);
}

const char *cell_mark(const struct row *row, enum column_id id)
{
    const struct figures *figures = row->figures;
    if (!figures || !figures_are_estimated(figures))
        return "";
    switch (id) {
    case COLUMN_SELF:
    case COLUMN_SELF_SHARE:
        return "≈";
    case COLUMN_CALLS:
    case COLUMN_ESTIMATED_CALLS:
        return figures->estimate.calls ? "≈" : figures_total_is_estimated(figures) ? "≥" : "";
    case COLUMN_TOTAL:
    case COLUMN_TOTAL_SHARE:
    case COLUMN_THREAD_MEAN ... COLUMN_THREAD_MAX:
    case COLUMN_RANK_MEAN ... COLUMN_RANK_MAX:
        return figures_total_is_estimated(figures) ? "≈" : "";
    case COLUMN_MEAN ... COLUMN_P999:
    case COLUMN_LOW ... COLUMN_COUNT:
    case COLUMN_EXCESS_SHARE:
    case COLUMN_EXCESS:
        return figures->estimate.durations ? "≈" : "";
    default:
        return "";
    }
}

json_object *cell_json(const struct cell *cell, enum column_id id)
{
    if (!cell->known || cell->text)
        return json_text(cell->text);
    if (ALL[id].kind == CELL_REAL)
        return json_object_new_double_s(cell->real, number_exact(cell->real).text);
    return ALL[id].kind == CELL_FLAG ? json_object_new_boolean(cell->number != 0)
                                     : json_object_new_uint64(cell->number);
}

void cell_clear(struct cell *cell)
{
    g_clear_pointer(&cell->owned, g_free);
}

struct sort_key {
    struct cell cell;
    bool is_shown;
    unsigned row;
};

static int by_key(const void *a, const void *b, void *column)
{
    const struct sort_key *first = a, *second = b;
    const struct cell *one = &first->cell, *other = &second->cell;
    if (first->is_shown != second->is_shown || !one->known || !other->known)
        return (second->is_shown + other->known) - (first->is_shown + one->known);
    if (one->text)
        return strcmp(one->text, other->text);
    int order = NUMBER_ORDER(one->number, other->number) + NUMBER_ORDER(one->real, other->real);
    return ((const struct column *)column)->kind == CELL_LABEL ? order : -order;
}

/* Rows are large, so it sorts their keys and then moves each row once. */
void rows_sort(GArray *rows, enum column_id id)
{
    g_autoptr(GArray) keys = ARRAY_NEW(sort_key, NULL);
    for (unsigned i = 0; i < rows->len; i++) {
        struct cell cell = (id == COLUMN_CALLS ? cell_shown : cell_get)(rows_at(rows, i), id);
        bool is_shown = cell.known && (!ALL[id].per_mille || cell_shown(rows_at(rows, i), id).known);
        g_array_append_vals(keys, &(struct sort_key){cell, is_shown, i}, 1);
    }
    g_array_sort_with_data(keys, by_key, (void *)&ALL[id]);
    g_autofree struct row *unsorted = g_memdup2(rows->data, rows->len * sizeof *unsorted);
    for (unsigned i = 0; i < rows->len; i++) {
        *rows_at(rows, i) = unsorted[g_array_index(keys, struct sort_key, i).row];
        cell_clear(&g_array_index(keys, struct sort_key, i).cell);
    }
}
