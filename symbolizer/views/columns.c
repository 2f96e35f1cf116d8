#include "symbolizer/views/columns.h"

#include <math.h>
#include <string.h>

#include "symbolizer/analysis/explain.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/model/frames.h"
#include "symbolizer/model/series.h"

enum { STACK_FRAMES_SHOWN = 64, SUMMARY_NAME_WIDTH = 80 };

#define EVENT_KIND(id) (DUMP_EVENT_IS_CLOCK(DUMP_EVENT_##id) ? CELL_DURATION : CELL_COUNT)
#define EVENT_COLUMNS(id, name, key)                                                                         \
    {key, name, EVENT_KIND(id), 0}, {"self_" key, "self " name, EVENT_KIND(id), 0},

static const struct column COLUMNS[COLUMN_LAST + 1] = {
    [COLUMN_ID] = {"id", NULL, CELL_LABEL, 0},
    [COLUMN_NAME] = {"name", "function", CELL_NAME, 0},
    [COLUMN_SIGNATURE] = {"signature", NULL, CELL_NAME, 0},
    [COLUMN_FILE] = {"file", NULL, CELL_TEXT, 0},
    [COLUMN_LINE] = {"line", NULL, CELL_LABEL, 0},
    [COLUMN_MODULE] = {"module", NULL, CELL_TEXT, 0},
    [COLUMN_CATEGORY] = {"category", NULL, CELL_TEXT, 0},
    [COLUMN_RETIRED] = {"retired", NULL, CELL_FLAG, 0},
    [COLUMN_FUNCTION] = {"function", NULL, CELL_NAME, 0},
    [COLUMN_FUNCTION_ID] = {"function_id", NULL, CELL_LABEL, 0},
    [COLUMN_PARENT] = {"parent", NULL, CELL_NAME, 0},
    [COLUMN_PARENT_ID] = {"parent_id", NULL, CELL_LABEL, 0},
    [COLUMN_CALLS] = {"calls", NULL, CELL_COUNT, 0},
    [COLUMN_OPEN_CALLS] = {"open_calls", "open", CELL_COUNT, 0},
    [COLUMN_TOTAL] = {"total_ns", "total", CELL_DURATION, 0},
    [COLUMN_SELF] = {"self_ns", "self", CELL_DURATION, 0},
    [COLUMN_OVERHEAD] = {"overhead_ns", "overhead", CELL_DURATION, 0},
    [COLUMN_OFF_CPU] = {"off_cpu_ns", "off CPU", CELL_DURATION, 0},
    [COLUMN_MEAN] = {"mean_ns", "mean", CELL_DURATION, 0},
    [COLUMN_STDDEV] = {"stddev_ns", "stddev", CELL_DURATION, 0},
    [COLUMN_MIN] = {"min_ns", "min", CELL_DURATION, 0},
    [COLUMN_P50] = {"p50_ns", "p50", CELL_DURATION, 500},
    [COLUMN_P90] = {"p90_ns", "p90", CELL_DURATION, 900},
    [COLUMN_P99] = {"p99_ns", "p99", CELL_DURATION, 990},
    [COLUMN_P999] = {"p999_ns", "p99.9", CELL_DURATION, 999},
    [COLUMN_MAX] = {"max_ns", "max", CELL_DURATION, 0},
    [COLUMN_PARTIAL] = {"partial", NULL, CELL_FLAG, 0},
    [COLUMN_THREADS] = {"threads", NULL, CELL_COUNT, 0},
    [COLUMN_THREAD_MEAN] = {"thread_mean_ns", "thread mean", CELL_DURATION, 0},
    [COLUMN_THREAD_STDDEV] = {"thread_stddev_ns", "thread stddev", CELL_DURATION, 0},
    [COLUMN_THREAD_MAX] = {"thread_max_ns", "thread max", CELL_DURATION, 0},
    [COLUMN_RANKS] = {"ranks", NULL, CELL_COUNT, 0},
    [COLUMN_RANK_MEAN] = {"rank_mean_ns", "rank mean", CELL_DURATION, 0},
    [COLUMN_RANK_STDDEV] = {"rank_stddev_ns", "rank stddev", CELL_DURATION, 0},
    [COLUMN_RANK_MAX] = {"rank_max_ns", "rank max", CELL_DURATION, 0},
    [COLUMN_SLOWEST_RANK] = {"slowest_rank", "slowest rank", CELL_LABEL, 0},
    [COLUMN_NODE] = {"node", NULL, CELL_LABEL, 0},
    [COLUMN_PARENT_NODE] = {"parent_node", NULL, CELL_LABEL, 0},
    [COLUMN_DEPTH] = {"depth", NULL, CELL_LABEL, 0},
    [COLUMN_FOLDED] = {"folded", NULL, CELL_FLAG, 0},
    [COLUMN_CUT] = {"cut", NULL, CELL_FLAG, 0},
    [COLUMN_ADOPTED] = {"adopted", NULL, CELL_FLAG, 0},
    [COLUMN_UNSPLIT] = {"unsplit", NULL, CELL_FLAG, 0},
    [COLUMN_PID] = {"pid", NULL, CELL_LABEL, 0},
    [COLUMN_PROCESS] = {"process", NULL, CELL_TEXT, 0},
    [COLUMN_TID] = {"tid", NULL, CELL_LABEL, 0},
    [COLUMN_THREAD] = {"thread", NULL, CELL_TEXT, 0},
    [COLUMN_TENANTS] = {"threads", NULL, CELL_COUNT, 0},
    [COLUMN_BUSIEST] = {"busiest", "busiest function", CELL_NAME, 0},
    [COLUMN_STACK] = {"stack", NULL, CELL_TEXT, 0},
    [COLUMN_START] = {"start_ns", "start", CELL_LABEL, 0},
    [COLUMN_DURATION] = {"duration_ns", "duration", CELL_DURATION, 0},
    [COLUMN_CULPRIT] = {"culprit", NULL, CELL_NAME, 0},
    [COLUMN_CAUSE] = {"cause", NULL, CELL_TEXT, 0},
    [COLUMN_BLOCKED] = {"blocked_ns", "blocked", CELL_DURATION, 0},
    [COLUMN_PREEMPTED] = {"preempted_ns", "preempted", CELL_DURATION, 0},
    [COLUMN_FAULTS] = {"page_faults", NULL, CELL_COUNT, 0},
    [COLUMN_SUMMARY] = {"summary", NULL, CELL_TEXT, 0},
    [COLUMN_IDLE] = {"idle_ns", "idle", CELL_DURATION, 0},
    [COLUMN_WAITS] = {"waits", NULL, CELL_COUNT, 0},
    [COLUMN_COUNTER] = {"counter", NULL, CELL_TEXT, 0},
    [COLUMN_VALUES] = {"values", NULL, CELL_COUNT, 0},
    [COLUMN_LAST_VALUE] = {"last", NULL, CELL_REAL, 0},
    [COLUMN_MIN_VALUE] = {"min", NULL, CELL_REAL, 0},
    [COLUMN_MAX_VALUE] = {"max", NULL, CELL_REAL, 0},
    [COLUMN_MEAN_VALUE] = {"mean", NULL, CELL_REAL, 0},
    [COLUMN_ROLLING_MEAN] = {"rolling_mean", "rolling mean", CELL_REAL, 0},
    [COLUMN_IGNORED] = {"ignored", NULL, CELL_COUNT, 0},
    [COLUMN_FRAMES] = {"frames", NULL, CELL_COUNT, 0},
    [COLUMN_WORST_FRAME] = {"worst_frame", NULL, CELL_LABEL, 0},
    [COLUMN_CPU_P50] = {"cpu_p50_ns", "CPU p50", CELL_DURATION, 500},
    [COLUMN_CPU_P99] = {"cpu_p99_ns", "CPU p99", CELL_DURATION, 990},
    [COLUMN_GPU_P50] = {"gpu_p50_ns", "GPU p50", CELL_DURATION, 500},
    [COLUMN_GPU_P99] = {"gpu_p99_ns", "GPU p99", CELL_DURATION, 990},
    [COLUMN_BLOCKED_P50] = {"blocked_p50_ns", "blocked p50", CELL_DURATION, 500},
    [COLUMN_BOUND] = {"bound", NULL, CELL_TEXT, 0},
    [COLUMN_GPU_ZONE] = {"gpu_zone", NULL, CELL_NAME, 0},
    [COLUMN_VERTICES] = {"mean_vertices", "vertices", CELL_COUNT, 0},
    [COLUMN_PRIMITIVES] = {"mean_primitives", "primitives", CELL_COUNT, 0},
    [COLUMN_FRAGMENTS] = {"mean_fragments", "fragments", CELL_COUNT, 0},
    [COLUMN_LOW] = {"low_ns", NULL, CELL_DURATION, 0},
    [COLUMN_HIGH] = {"high_ns", NULL, CELL_DURATION, 0},
    [COLUMN_COUNT] = {"calls", NULL, CELL_COUNT, 0},
    [COLUMN_SELF_SHARE] = {"self%", NULL, CELL_SHARE, 0},
    [COLUMN_TOTAL_SHARE] = {"total%", NULL, CELL_SHARE, 0},
    [COLUMN_EXCESS_SHARE] = {"tail%", NULL, CELL_SHARE, 0},
    [COLUMN_EXCESS] = {"tail", NULL, CELL_DURATION, 0},
    [COLUMN_SOURCE] = {"source", NULL, CELL_TEXT, 0},
    [COLUMN_NATIVE] = {"native", "native code", CELL_TEXT, 0},
    [COLUMN_NATIVE_MODULE] = {"native_module", NULL, CELL_TEXT, 0},
    [COLUMN_NATIVE_FILE] = {"native_file", NULL, CELL_TEXT, 0},
    [COLUMN_NATIVE_LINE] = {"native_line", NULL, CELL_LABEL, 0},
    [COLUMN_NATIVE_SOURCE] = {"innermost", NULL, CELL_TEXT, 0},
    [COLUMN_SAMPLES] = {"samples", NULL, CELL_COUNT, 0},
    [COLUMN_CPU] = {"cpu_ns", "CPU", CELL_DURATION, 0},
    [COLUMN_CPU_SHARE] = {"CPU%", NULL, CELL_SHARE, 0},
    [COLUMN_FIRST_EVENT] = DUMP_EVENTS(EVENT_COLUMNS)};

const struct column *column_get(enum column_id id)
{
    return &COLUMNS[id];
}

enum column_id column_find(const enum column_id *among, const char *key, GError **error)
{
    g_autofree char *with_unit = g_strconcat(key, "_ns", NULL);
    g_autoptr(GString) keys = g_string_new(NULL);
    for (; *among; among++) {
        const char *known = COLUMNS[*among].key;
        if (g_ascii_strcasecmp(key, known) == 0 || g_ascii_strcasecmp(with_unit, known) == 0 ||
            g_strcmp0(key, COLUMNS[*among].title) == 0)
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
        if (g_ascii_strcasecmp(key, COLUMNS[id].key) == 0 || g_ascii_strcasecmp(key, COLUMNS[id].title) == 0)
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
    return (struct cell){.known = true, .text = text, .owned = text};
}

static struct cell of_number(uint64_t number)
{
    return (struct cell){.known = true, .number = number};
}

static struct cell of_real(double value)
{
    return isnan(value) ? UNKNOWN : of_number(number_round(value));
}

static struct cell from_function(const struct function *function, enum column_id id)
{
    if (!function)
        return UNKNOWN;
    const struct symbol *symbol = &function->symbol;
    switch (id) {
    case COLUMN_ID:
    case COLUMN_FUNCTION_ID:
    case COLUMN_PARENT_ID:
        return of_number(function->id);
    case COLUMN_SIGNATURE:
        return of_text(symbol->signature);
    case COLUMN_FILE:
        return of_text(symbol->file);
    case COLUMN_LINE:
        return symbol->file ? of_real(symbol->line) : UNKNOWN;
    case COLUMN_SOURCE:
        return symbol->file
                   ? of_new_text(g_strdup_printf("%s:%d", text_base_name(symbol->file), symbol->line))
                   : of_text(symbol->module ? text_base_name(symbol->module) : NULL);
    case COLUMN_MODULE:
        return of_text(symbol->module);
    case COLUMN_CATEGORY:
        return of_text(symbol->category);
    case COLUMN_RETIRED:
        return of_number(function->retired);
    default:
        return of_text(symbol->name);
    }
}

static struct cell from_distribution(const struct figures *figures, enum column_id id)
{
    if (figures->finished.count == 0)
        return UNKNOWN;
    switch (id) {
    case COLUMN_MEAN:
        return of_real(moments_mean(&figures->finished));
    case COLUMN_STDDEV:
        return of_real(moments_stddev(&figures->finished));
    case COLUMN_MIN:
        return of_real(figures->min_ns);
    case COLUMN_MAX:
        return of_real(figures->finished.max_ns);
    default:
        return of_real(figures_percentile(figures, COLUMNS[id].per_mille));
    }
}

static struct cell from_figures(const struct row *row, enum column_id id)
{
    const struct figures *figures = row->figures;
    switch (id) {
    case COLUMN_CALLS:
        return of_number(figures->calls);
    case COLUMN_OPEN_CALLS:
        return of_number(figures_open_calls(figures));
    case COLUMN_TOTAL:
        return of_real(figures->total_ns);
    case COLUMN_SELF:
        return of_real(figures->self_ns);
    case COLUMN_PARTIAL:
        return of_number(figures->partial);
    case COLUMN_OVERHEAD:
        return of_real(figures->overhead_ns);
    case COLUMN_OFF_CPU:
        return of_real(figures_off_cpu_ns(figures));
    default:
        /* Durations of all a thread's functions together would mean nothing. */
        return row->thread && figures->histogram.length == 0 ? UNKNOWN : from_distribution(figures, id);
    }
}

static struct cell from_spread(const struct moments *spread, enum column_id id)
{
    switch (id) {
    case COLUMN_THREADS:
        return of_number(spread->count);
    case COLUMN_THREAD_MEAN:
        return of_real(moments_mean(spread));
    case COLUMN_THREAD_STDDEV:
        return of_real(moments_stddev(spread));
    default:
        return spread->count ? of_real(spread->max_ns) : UNKNOWN;
    }
}

static struct cell from_ranks(const struct edge *edge, enum column_id id)
{
    const struct moments *ranks = &edge->ranks;
    if (edge->ranks_unknown || !ranks->count)
        return UNKNOWN;
    return id == COLUMN_RANKS ? of_number(ranks->count)
                              : of_real(id == COLUMN_RANK_MEAN     ? moments_mean(ranks)
                                        : id == COLUMN_RANK_STDDEV ? moments_stddev(ranks)
                                        : id == COLUMN_RANK_MAX    ? ranks->max_ns
                                                                   : edge->slowest_rank);
}

static struct cell from_path(const struct row *row, enum column_id id)
{
    const struct path *path = row->path;
    switch (id) {
    case COLUMN_NODE:
        return of_number(path->id);
    case COLUMN_PARENT_NODE:
        return path->parent ? of_number(path->parent->id) : UNKNOWN;
    case COLUMN_DEPTH:
        return path->unsplit ? UNKNOWN : of_number(row->depth);
    case COLUMN_FOLDED:
        return of_number(path->folded);
    case COLUMN_CUT:
        return of_number(path->cut);
    case COLUMN_ADOPTED:
        return of_number(path->adopted);
    default:
        return of_number(path->unsplit);
    }
}

static struct cell from_series(const struct series *series, enum column_id id)
{
    if (id == COLUMN_COUNTER)
        return of_text(series->function->symbol.name);
    if (id == COLUMN_VALUES || id == COLUMN_IGNORED)
        return of_number(id == COLUMN_VALUES ? series->count : series->ignored);
    double value = id == COLUMN_LAST_VALUE   ? series_last(series)
                   : id == COLUMN_MIN_VALUE  ? series->min
                   : id == COLUMN_MAX_VALUE  ? series->max
                   : id == COLUMN_MEAN_VALUE ? series_mean(series)
                                             : series_rolling_mean(series);
    return (struct cell){.known = series->count && isfinite(value), .real = value};
}

static struct cell of_stack(const GArray *calls)
{
    if (calls->len == 0)
        return UNKNOWN;
    unsigned first = (unsigned)number_less(calls->len, STACK_FRAMES_SHOWN);
    GString *stack = g_string_new(first ? "..." : NULL);
    for (unsigned i = first; i < calls->len; i++)
        g_string_append_printf(stack, "%s%s", i ? " > " : "",
                               g_array_index(calls, struct open_call, i).function->symbol.name);
    return of_new_text(g_string_free(stack, FALSE));
}

static struct cell from_thread(const struct thread *thread, enum column_id id)
{
    switch (id) {
    case COLUMN_PID:
        return thread->is_pooled ? UNKNOWN : of_number(thread->process->pid);
    case COLUMN_PROCESS:
        return of_text(thread->process->name);
    case COLUMN_TID:
        return thread->is_pooled ? UNKNOWN : of_number(thread->tid);
    case COLUMN_THREAD:
        return of_text(thread->name);
    case COLUMN_TENANTS:
        return of_number(thread->tenants);
    case COLUMN_BUSIEST:
        return from_function(thread->busiest, COLUMN_NAME);
    default:
        return of_stack(thread->open_calls);
    }
}

static struct cell of_callers(const struct kept_call *call)
{
    GString *stack = g_string_new(call->depth > call->stack_count ? "..." : NULL);
    for (unsigned i = call->stack_count; i-- > 0;)
        g_string_append_printf(stack, "%s%s", stack->len ? " > " : "", call->stack[i]->function->symbol.name);
    return of_new_text(g_string_free(stack, FALSE));
}

static struct cell from_verdict(const struct verdict *verdict, enum column_id id)
{
    const struct kept_call *call = verdict->call;
    switch (id) {
    case COLUMN_PID:
        return of_number(call->process->pid);
    case COLUMN_TID:
        return of_number(call->tid);
    case COLUMN_THREAD:
        return of_text(call->thread_name);
    case COLUMN_STACK:
        return of_callers(call);
    case COLUMN_START:
        return of_real(call->start_ns + call->paused_ns);
    case COLUMN_DURATION:
        return of_real(kept_ns(call));
    case COLUMN_P50:
        return of_real(verdict->p50_ns);
    case COLUMN_CULPRIT:
        return verdict->has_culprit
                   ? from_function(verdict_step(verdict, verdict->culprit)->path->function, COLUMN_NAME)
                   : UNKNOWN;
    case COLUMN_CAUSE:
        return of_text(cause_name(verdict->cause));
    case COLUMN_BLOCKED:
        return call->has_usage ? of_real(call->blocked_ns) : UNKNOWN;
    case COLUMN_PREEMPTED:
        return call->has_usage ? of_real(call->preempted_ns) : UNKNOWN;
    case COLUMN_FAULTS:
        return call->has_usage ? of_number(call->faults) : UNKNOWN;
    case COLUMN_SUMMARY:
        return of_new_text(verdict_words(verdict, SUMMARY_NAME_WIDTH));
    default:
        return UNKNOWN;
    }
}

static struct cell from_place(const struct native_place *place, enum column_id id)
{
    struct symbol symbol = {
        .module = (char *)place->module, .file = (char *)place->file, .line = place->line};
    return from_function(&(struct function){.symbol = symbol}, id);
}

static struct cell from_sample(const struct sample *sample, enum column_id id)
{
    switch (id) {
    case COLUMN_NATIVE_MODULE:
        return from_place(&sample->leaf, COLUMN_MODULE);
    case COLUMN_NATIVE_FILE:
        return from_place(&sample->leaf, COLUMN_FILE);
    case COLUMN_NATIVE_LINE:
        return from_place(&sample->leaf, COLUMN_LINE);
    case COLUMN_NATIVE_SOURCE:
        return from_place(&sample->leaf, COLUMN_SOURCE);
    case COLUMN_SAMPLES:
        return of_real(sample->count);
    case COLUMN_CPU:
        return of_real(sample->cpu_ns);
    default:
        if (!sample->native.stack)
            return UNKNOWN;
        GString *stack = g_string_new(sample->native.stack);
        g_string_replace(stack, NATIVE_SEPARATOR, " > ", 0);
        return of_new_text(g_string_free(stack, FALSE));
    }
}

static struct cell from_events(const struct event_counts *counts, enum column_id id)
{
    if (!counts || isnan(counts->self[column_event(id)]))
        return UNKNOWN;
    return of_real((column_is_self_event(id) ? counts->self : counts->total)[column_event(id)]);
}

static struct cell from_frame_set(const struct frame_set *set, enum column_id id)
{
    double share;
    switch (id) {
    case COLUMN_FRAMES:
        return of_number(set->frames.calls);
    case COLUMN_WORST_FRAME:
        return frames_longest(set) ? of_number(frames_longest(set)->number) : UNKNOWN;
    case COLUMN_CPU_P50 ... COLUMN_CPU_P99:
        return from_distribution(&set->cpu, id);
    case COLUMN_GPU_P50 ... COLUMN_GPU_P99:
        return from_distribution(&set->gpu, id);
    case COLUMN_BLOCKED_P50:
        return from_distribution(&set->blocked, id);
    case COLUMN_BOUND:
        return of_text(frame_bound_name(frames_bound(set)));
    default:
        return from_function(frames_costliest_zone(set, &share), COLUMN_NAME);
    }
}

static struct cell from_gpu_counts(const struct gpu_counts *counts, enum column_id id)
{
    return counts->calls ? of_real((double)counts->counts[id - COLUMN_VERTICES] / (double)counts->calls)
                         : UNKNOWN;
}

struct cell cell_get(const struct row *row, enum column_id id)
{
    if (row->verdict && id > COLUMN_PARENT_ID && id != COLUMN_SOURCE)
        return from_verdict(row->verdict, id);
    if (row->sample.cpu_ns > 0 && (id == COLUMN_FILE || id == COLUMN_LINE || id == COLUMN_SOURCE))
        return from_place(&row->sample.native.call, id);
    switch (id) {
    case COLUMN_NATIVE ... COLUMN_CPU:
        return from_sample(&row->sample, id);
    case COLUMN_FIRST_EVENT ... COLUMN_LAST_EVENT:
        return from_events(row->figures ? row->figures->events : NULL, id);
    case COLUMN_ID ... COLUMN_FUNCTION_ID:
    case COLUMN_SOURCE:
        return from_function(row->about_parent ? row->parent : row->function, id);
    case COLUMN_PARENT ... COLUMN_PARENT_ID:
        return from_function(row->parent, id);
    case COLUMN_CALLS ... COLUMN_PARTIAL:
        return row->figures ? from_figures(row, id) : UNKNOWN;
    case COLUMN_THREADS ... COLUMN_THREAD_MAX:
        if (row->path)
            return row->path->spread_unknown ? UNKNOWN : from_spread(&row->path->spread, id);
        return row->edge && !row->edge->spread_unknown ? from_spread(&row->edge->spread, id) : UNKNOWN;
    case COLUMN_RANKS ... COLUMN_SLOWEST_RANK:
        return row->edge ? from_ranks(row->edge, id) : UNKNOWN;
    case COLUMN_NODE ... COLUMN_UNSPLIT:
        return row->path ? from_path(row, id) : UNKNOWN;
    case COLUMN_PID ... COLUMN_STACK:
        return row->thread ? from_thread(row->thread, id) : UNKNOWN;
    case COLUMN_COUNTER ... COLUMN_IGNORED:
        return row->series ? from_series(row->series, id) : UNKNOWN;
    case COLUMN_FRAMES ... COLUMN_GPU_ZONE:
        return row->frame_set ? from_frame_set(row->frame_set, id) : UNKNOWN;
    case COLUMN_VERTICES ... COLUMN_FRAGMENTS:
        return row->gpu_zone ? from_gpu_counts(&row->gpu_zone->counts, id) : UNKNOWN;
    case COLUMN_LOW:
        return of_real(row->low_ns);
    case COLUMN_HIGH:
        return of_real(row->high_ns);
    case COLUMN_IDLE:
        return of_real(row->idle_ns);
    case COLUMN_WAITS:
    case COLUMN_COUNT:
        return of_number(row->count);
    case COLUMN_CPU_SHARE ... COLUMN_EXCESS_SHARE:
        return of_real(row->share * 1e6);
    case COLUMN_EXCESS:
        return of_real(row->excess_ns);
    default:
        return UNKNOWN;
    }
}

void cell_clear(struct cell *cell)
{
    g_clear_pointer(&cell->owned, g_free);
}

struct keyed_row {
    struct cell key;
    struct row row;
};

static int by_key(const void *a, const void *b, void *column)
{
    const struct cell *one = a, *other = b;
    if (!one->known || !other->known)
        return other->known - one->known;
    if (one->text)
        return strcmp(one->text, other->text);
    int order = NUMBER_ORDER(one->number, other->number) + NUMBER_ORDER(one->real, other->real);
    return ((const struct column *)column)->kind == CELL_LABEL ? order : -order;
}

void rows_sort(GArray *rows, enum column_id id)
{
    g_autoptr(GArray) keyed = g_array_sized_new(FALSE, FALSE, sizeof(struct keyed_row), rows->len);
    for (unsigned i = 0; i < rows->len; i++) {
        struct keyed_row entry = {cell_get(rows_at(rows, i), id), *rows_at(rows, i)};
        g_array_append_val(keyed, entry);
    }
    g_array_sort_with_data(keyed, by_key, (void *)&COLUMNS[id]);
    for (unsigned i = 0; i < rows->len; i++) {
        *rows_at(rows, i) = g_array_index(keyed, struct keyed_row, i).row;
        cell_clear(&g_array_index(keyed, struct keyed_row, i).key);
    }
}
