/* The records of CYGPROF_COUNTER, one for each name and writer -> a series for each name. */
#include <math.h>

#include "symbolizer/base/pairs.h"
#include "symbolizer/load/parts.h"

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
    g_autoptr(GArray) recent = ARRAY_NEW(stretch, NULL);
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

GArray *load_counters(const struct recording *recording)
{
    const struct records *records = recording->records;
    GArray *list = ARRAY_NEW(series, series_clear);
    g_autoptr(GHashTable) index = pairs_new_for_rows();
    g_autoptr(GSList) oldest_first = g_slist_reverse(g_slist_copy(records->counters));
    for (const GSList *each = oldest_first; each; each = each->next) {
        const struct dump_counter *raw = each->data;
        struct function *function = recording->functions[records_function_at(records, raw->function)];
        unsigned row = pairs_row(index, list, function->id);
        struct series *series = &g_array_index(list, struct series, row);
        if (!series->function)
            *series = (struct series){.function = function, .history = ARRAY_NEW(stretch, NULL)};
        add_record(series, records, raw);
    }
    FOR_EACH_ROW (struct series, series, list)
        stretches_sort(series->history);
    return list;
}
