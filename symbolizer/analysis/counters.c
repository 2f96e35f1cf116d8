#include "symbolizer/analysis/counters.h"

#include <math.h>

#include "symbolizer/base/pairs.h"

static struct series *series_of(GArray *list, GHashTable *index, const struct function *function)
{
    return series_at(list, pairs_row(index, list, function->id));
}

/* Only a damaged record is not. */
static bool is_sound(const struct dump_values *raw)
{
    double most = ldexp(1, DUMP_COUNTER_RANGE_BITS);
    return raw->count && raw->min > -most && raw->min <= raw->max && raw->max < most &&
           fabs(raw->sum) < most * 0x1p64 && raw->first_ticks <= raw->last_ticks;
}

static void add_stretch(GArray *stretches, const struct records *records, const struct dump_values *raw)
{
    struct stretch stretch = {
        (double)(int64_t)(raw->first_ticks - records->start_ticks) * records->ns_per_tick,
        (double)(int64_t)(raw->last_ticks - records->start_ticks) * records->ns_per_tick,
        raw->count,
        raw->sum,
        raw->min,
        raw->max};
    if (is_sound(raw))
        g_array_append_val(stretches, stretch);
}

static void add_record(struct series *series, const struct records *records, const struct dump_counter *raw)
{
    uint64_t count = is_sound(&raw->all) ? raw->all.count : 0;
    g_autoptr(GArray) recent = series_stretches_new();
    for (uint64_t i = count - MIN(count, DUMP_COUNTER_RECENT); i < count; i++) {
        struct dump_value one = raw->recent[i % DUMP_COUNTER_RECENT];
        add_stretch(recent, records,
                    &(struct dump_values){one.ticks, one.ticks, 1, one.value, one.value, one.value});
    }
    struct series part = {series->function, count,        raw->ignored,    raw->all.sum,
                          raw->all.min,     raw->all.max, .recent = recent};
    series_merge(series, &part, 0);
    uint64_t end_ticks = 0;
    for (const struct dump_values *values = raw->history; count && values < raw->history + raw->length;
         values++)
        if (values->first_ticks >= end_ticks) {
            add_stretch(series->history, records, values);
            end_ticks = values->last_ticks;
        }
}

GArray *counters_read(const struct records *records, struct function *const *functions)
{
    GArray *list = series_list_new();
    g_autoptr(GHashTable) index = pairs_new_for_rows();
    g_autoptr(GSList) oldest_first = g_slist_reverse(g_slist_copy(records->counters));
    for (const GSList *each = oldest_first; each; each = each->next) {
        const struct dump_counter *raw = each->data;
        struct function *function = functions[records_function_at(records, raw->function)];
        struct series *series = series_of(list, index, function);
        if (!series->function)
            *series = (struct series){.function = function, .history = series_stretches_new()};
        add_record(series, records, raw);
    }
    for (unsigned i = 0; i < list->len; i++)
        stretches_sort(series_at(list, i)->history);
    return list;
}

static void merge_list(GArray *into, GHashTable *index, const GArray *from, double later_ns)
{
    for (unsigned i = 0; i < from->len; i++)
        series_merge(series_of(into, index, series_at(from, i)->function), series_at(from, i), later_ns);
}

void counters_pool(struct recording *pool, GHashTable *index, const struct recording *recording)
{
    const struct process *first = recording_process(pool->processes->len ? pool : recording, 0);
    pool->counters = pool->counters ? pool->counters : series_list_new();
    merge_list(pool->counters, index, recording->counters,
               recording_process(recording, 0)->start_unix_ns - first->start_unix_ns);
}

void counters_subtract(GArray *list, const GArray *earlier, double ratio, double before_ns)
{
    g_autoptr(GHashTable) by_function = g_hash_table_new(NULL, NULL);
    for (unsigned i = 0; i < earlier->len; i++)
        g_hash_table_insert(by_function, series_at(earlier, i)->function, series_at(earlier, i));
    for (unsigned i = 0; i < list->len; i++)
        series_subtract(series_at(list, i), g_hash_table_lookup(by_function, series_at(list, i)->function),
                        ratio, before_ns);
}

void counters_add(struct profile *profile, const struct query *query, struct recording *recording,
                  const struct process *process)
{
    const struct process *first = profile->processes->pdata[0];
    merge_list(profile->counters, profile->counter_index, recording->counters,
               process->start_unix_ns - first->start_unix_ns);
    for (unsigned i = 0; query->wants_traces && i < recording->counters->len; i++) {
        struct series *series = series_at(recording->counters, i);
        struct series track = {
            .function = series->function, .history = g_steal_pointer(&series->history), .process = process};
        g_array_append_val(profile->counter_tracks, track);
    }
}

static bool finish_stretches(GArray *rows, G_GNUC_UNUSED struct unpacker *unpacker)
{
    for (unsigned i = 0; i < rows->len; i++)
        if (!stretches_at(rows, i)->count)
            return false;
    return true;
}

/* The names of the columns are a merged dump's format. */
static const struct field STRETCH_FIELDS[] = {
    FIELD(stretch, "first_ns", first_ns),
    FIELD(stretch, "last_ns", last_ns),
    FIELD(stretch, "count", count),
    FIELD(stretch, "sum", sum),
    FIELD(stretch, "min", min),
    FIELD(stretch, "max", max),
    {0},
};
static const struct packed_table STRETCHES = {sizeof(struct stretch), NULL, STRETCH_FIELDS, finish_stretches};

static const struct field SERIES_FIELDS[] = {
    FIELD(series, "function", function),
    FIELD(series, "count", count),
    FIELD(series, "ignored", ignored),
    FIELD(series, "sum", sum),
    FIELD(series, "min", min),
    FIELD(series, "max", max),
    FIELD_ROWS(series, "recent", recent, STRETCHES),
    FIELD_ROWS_OR_NULL(series, "history", history, STRETCHES),
    {0},
};
const struct packed_table COUNTERS_TABLE = {sizeof(struct series), series_clear, SERIES_FIELDS, NULL};
