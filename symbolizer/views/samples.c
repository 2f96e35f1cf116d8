/* Where each function's own CPU time went: the line in it, and the code without hooks that ran below. */
#include "symbolizer/base/numbers.h"
#include "symbolizer/views/style.h"
#include "symbolizer/views/table.h"

static const enum column_id FIELDS[] = {
    COLUMN_FUNCTION,    COLUMN_FUNCTION_ID, COLUMN_FILE,    COLUMN_LINE, COLUMN_NATIVE, COLUMN_NATIVE_MODULE,
    COLUMN_NATIVE_FILE, COLUMN_NATIVE_LINE, COLUMN_SAMPLES, COLUMN_CPU,  COLUMN_END};

static const struct shown_column SHOWN[] = {
    {COLUMN_CPU_SHARE, 0}, {COLUMN_CPU, 1},    {COLUMN_SAMPLES, 4},       {COLUMN_FUNCTION, 0},
    {COLUMN_SOURCE, 0},    {COLUMN_NATIVE, 0}, {COLUMN_NATIVE_SOURCE, 3}, {COLUMN_END, 0}};

static bool is_same_row(const struct row *row, const struct function *function, const struct sample *sample)
{
    const struct native *native = &row->sample.native;
    return row->function == function && native->stack == sample->native.stack &&
           native->call.file == sample->native.call.file && native->call.line == sample->native.call.line;
}

/* A row has all the lines of its innermost function, and names the one with the most time. */
static void add_rows(GArray *rows, const struct function *function, GArray *samples)
{
    samples_compact(samples);
    double most_ns = 0;
    FOR_EACH_ROW (const struct sample, sample, samples) {
        struct row *row = rows->len ? rows_at(rows, rows->len - 1) : NULL;
        if (sample->cpu_ns <= 0)
            continue;
        if (!row || !is_same_row(row, function, sample)) {
            g_array_append_vals(rows, &(struct row){.function = function, .sample = *sample}, 1);
            most_ns = sample->cpu_ns;
            continue;
        }
        row->sample.count += sample->count;
        row->sample.cpu_ns += sample->cpu_ns;
        row->sample.leaf = sample->cpu_ns > most_ns ? sample->leaf : row->sample.leaf;
        most_ns = MAX(most_ns, sample->cpu_ns);
    }
}

static struct sample sum_of(const struct profile *profile)
{
    struct sample sum = {0};
    FOR_EACH (const struct edge, edge, profile->edges)
        samples_sum(&sum, edge->samples);
    return sum;
}

static GArray *sample_rows(const struct report *report)
{
    const struct profile *profile = report->profile;
    GArray **by_function = g_new0(GArray *, profile->functions->len);
    FOR_EACH (const struct edge, edge, profile->edges)
        if (query_chooses(report->query, edge->parent, edge->function))
            samples_merge(&by_function[edge->function->id], edge->samples);
    GArray *rows = rows_new();
    for (unsigned i = 0; i < profile->functions->len; i++) {
        if (by_function[i]) {
            add_rows(rows, profile->functions->pdata[i], by_function[i]);
            g_array_unref(by_function[i]);
        }
    }
    g_free(by_function);
    double all_ns = sum_of(profile).cpu_ns;
    for (unsigned i = 0; i < rows->len; i++)
        rows_at(rows, i)->share = rows_at(rows, i)->sample.cpu_ns / all_ns;
    rows_sort(rows, report->sort);
    return rows;
}

/* Every short function has a row of hooks, and together they would fill the screen. Returns their share. */
static double drop_hooks(GArray *rows)
{
    double share = 0;
    unsigned left = 0;
    for (unsigned i = 0; i < rows->len; i++) {
        if (g_strcmp0(rows_at(rows, i)->sample.native.stack, NATIVE_HOOKS) == 0)
            share += rows_at(rows, i)->share;
        else
            *rows_at(rows, left++) = *rows_at(rows, i);
    }
    if (left)
        g_array_set_size(rows, left);
    return left ? share : 0;
}

static void write_samples(GString *out, const struct report *report, GArray *rows, int lines)
{
    bool is_crowded = report->limit == LIMIT_DEFAULT && (int)rows->len > lines - 2;
    double hooks_share = is_crowded ? drop_hooks(rows) : 0;
    table_write_view(out, report, rows, lines - 1 - (hooks_share > 0));
    if (hooks_share > 0)
        style_line(out, &report->screen, STYLE_FAINT,
                   "Rows of cygprof's hooks, with %s together, are left out.",
                   number_percent(hooks_share).text);
    struct sample sum = sum_of(report->profile);
    uint64_t count = number_round(sum.count);
    style_line(out, &report->screen, STYLE_FAINT,
               "%s sample%s, %s per CPU second, stand for %s of the %s of CPU time.",
               number_count(count).text, number_plural(count),
               number_count(number_round(sum.count / sum.cpu_ns * 1e9)).text,
               number_duration(sum.cpu_ns).text,
               number_duration(MAX(report->profile->cost.cpu_ns, sum.cpu_ns)).text);
}

const struct view VIEW_SAMPLES = {
    .name = "samples",
    .caption = "Samples under each function",
    .empty = "No samples to show. They need CYGPROF_SAMPLE=250, and calls that use the CPU.",
    .fields = FIELDS,
    .shown = SHOWN,
    .default_sort = COLUMN_CPU,
    .needs_samples = true,
    .rows = sample_rows,
    .text = write_samples,
};
