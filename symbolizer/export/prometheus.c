/* Prometheus's text format: a histogram of durations and three counters, for each edge of each process.
 *
 * Prometheus takes any fall in a series for a restart from zero, and then counts all that is left as new. A
 * sum over processes would fall whenever one's dump is removed, so each process has series of its own. An
 * estimate can fall too, as it is refined, so the counters have only what was timed, and estimates are
 * gauges. */
#include <inttypes.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/export/formats.h"
#include "symbolizer/export/labels.h"

enum { MOST_EDGES = 2000 };

/* The same for every edge and every scrape, so that series can be added up and compared. */
static const char *const BOUNDS_S[] = {
    "1e-07",  "2.5e-07", "5e-07",  "1e-06", "2.5e-06", "5e-06", "1e-05", "2.5e-05", "5e-05",
    "0.0001", "0.00025", "0.0005", "0.001", "0.0025",  "0.005", "0.01",  "0.025",   "0.05",
    "0.1",    "0.25",    "0.5",    "1",     "2.5",     "5",     "10"};

#define DURATION "cygprof_call_duration_seconds"

struct family {
    const char *name, *help;
    enum column_id column;
};

static const struct family GAUGES[] = {
    {"cygprof_estimated_calls", "Calls of the whole run, retired ones included, over all processes.",
     COLUMN_ESTIMATED_CALLS},
    {"cygprof_estimated_inclusive_seconds", "Time in those calls.", COLUMN_TOTAL},
    {"cygprof_estimated_self_seconds", "Time in those calls, less that in callees, timed or retired.",
     COLUMN_SELF},
};

static const struct family COUNTERS[] = {
    {"cygprof_calls_total", "Calls entered, open ones included.", COLUMN_CALLS},
    {"cygprof_inclusive_seconds_total", "Time in the calls, open ones included. No instant counts twice.",
     COLUMN_TOTAL},
    {"cygprof_self_seconds_total", "Time in the calls, less that in timed callees.", COLUMN_SELF},
};

static void append_label(GString *labels, const char *key, const char *value)
{
    g_string_append_printf(labels, "%s%s=\"", labels->len ? "," : "", key);
    for (const char *at = value; *at; at++)
        g_string_append_printf(labels, "%s%c", *at == '"' || *at == '\\' ? "\\" : "", *at);
    g_string_append_c(labels, '"');
}

static GString *edge_labels(const struct row *row, GStrv names)
{
    GString *labels = g_string_new(NULL);
    append_label(labels, "function", names[row->function->id]);
    append_label(labels, "parent", row->parent ? names[row->parent->id] : "");
    return labels;
}

static char *series_of(const struct row *row, GStrv names)
{
    GString *labels = edge_labels(row, names);
    const struct process_edge *own = row->process_edge;
    g_string_append_printf(labels, ",pid=\"%u\",started=\"%" PRIu64 ".%09" PRIu64 "\"", own->pid,
                           own->born_unix_ns / 1000000000, own->born_unix_ns % 1000000000);
    if (own->pooled)
        g_string_append_printf(labels, ",pooled=\"%" PRIu64 "\"", own->pooled);
    if (row->figures->partial || row->function->callers_unsure)
        append_label(labels, "partial", "true");
    /* A budget brings functions back, and a label that came and went would count their calls twice. */
    if (retirement_left_gaps(&row->function->retirement))
        append_label(labels, "retired", "true");
    return g_string_free(labels, FALSE);
}

static void write_seconds(FILE *out, uint64_t ns)
{
    (void)fprintf(out, "%" PRIu64 ".%09" PRIu64 "\n", ns / 1000000000, ns % 1000000000);
}

/* The exact minimum and maximum go unused: they move, and a bucket that shrank would read as a restart. */
static void write_histogram(FILE *out, const char *series, const struct figures *figures)
{
    const struct histogram *histogram = &figures->histogram;
    uint64_t count = 0;
    for (unsigned bound = 0, next = 0; bound < G_N_ELEMENTS(BOUNDS_S); bound++) {
        double bound_ns = g_ascii_strtod(BOUNDS_S[bound], NULL) * 1e9;
        for (; next < histogram->length && histogram_bucket_ns(&histogram->buckets[next]) <= bound_ns; next++)
            count = number_add(count, histogram->buckets[next].count);
        (void)fprintf(out, DURATION "_bucket{%s,le=\"%s\"} %" PRIu64 "\n", series, BOUNDS_S[bound], count);
    }
    (void)fprintf(out, DURATION "_bucket{%s,le=\"+Inf\"} %" PRIu64 "\n", series, figures->finished.count);
    (void)fprintf(out, DURATION "_sum{%s} ", series);
    write_seconds(out, number_round(figures->finished.sum_ns));
    (void)fprintf(out, DURATION "_count{%s} %" PRIu64 "\n", series, figures->finished.count);
}

static void write_family(FILE *out, const char *name, const char *type, const char *help)
{
    (void)fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_value(FILE *out, const struct family *family, const char *series, const struct row *row)
{
    struct cell cell = cell_get(row, family->column);
    if (!cell.known)
        return;
    (void)fprintf(out, "%s{%s} ", family->name, series);
    if (column_get(family->column)->kind == CELL_DURATION)
        write_seconds(out, cell.number);
    else
        (void)fprintf(out, "%" PRIu64 "\n", cell.number);
}

static void write_counter(FILE *out, const struct family *counter, const GArray *rows, GStrv series)
{
    write_family(out, counter->name, "counter", counter->help);
    for (unsigned i = 0; i < rows->len; i++)
        if (!rows_at(rows, i)->process_edge->may_take_back)
            write_value(out, counter, series[i], rows_at(rows, i));
}

/* Processes take turns at the spells, so only their sum has a count. */
static void write_estimates(FILE *out, const struct report *report, GStrv names)
{
    g_autoptr(GArray) rows = view_edge_rows(report);
    view_cut(report, rows, MOST_EDGES);
    for (size_t i = 0; i < G_N_ELEMENTS(GAUGES); i++) {
        write_family(out, GAUGES[i].name, "gauge", GAUGES[i].help);
        FOR_EACH_ROW (const struct row, row, rows) {
            g_autoptr(GString) labels = edge_labels(row, names);
            if (figures_are_estimated(row->figures))
                write_value(out, &GAUGES[i], labels->str, row);
        }
    }
}

/* Calls that are in no bucket would read as longer than the last bound. */
static bool has_histogram(const struct row *row)
{
    return row->figures->unbucketed == 0;
}

static void warn_of_omissions(const struct report *report, const GArray *rows)
{
    unsigned lacking = 0;
    bool any_unsettled = false;
    FOR_EACH_ROW (const struct row, row, rows) {
        lacking += !has_histogram(row);
        any_unsettled |= row->process_edge->may_take_back;
    }
    if (lacking)
        report_warn(report,
                    "This has no histogram for %u edge%s, some of whose calls the dump had no room to place.",
                    lacking, number_plural(lacking));
    if (any_unsettled)
        report_warn(report, "A process that is running under CYGPROF_SLOWER_THAN has only histograms here. "
                            "Its counters fall whenever an open call turns out to be fast.");
}

static GArray *process_edge_rows(const struct report *report)
{
    GArray *rows = rows_new();
    FOR_EACH_ROW (const struct process_edge, own, report->profile->process_edges) {
        struct row row = row_of_edge(own->edge);
        row.figures = &own->figures;
        row.process_edge = own;
        if (!figures_are_empty(row.figures) && query_chooses(report->query, row.parent, row.function))
            rows_add(rows, row);
    }
    rows_sort(rows, report->sort);
    return rows;
}

static void write_prometheus(FILE *out, const struct report *report)
{
    g_auto(GStrv) names = labels_plain(report->profile);
    g_autoptr(GArray) rows = process_edge_rows(report);
    unsigned omitted = view_cut_and_warn(report, rows, MOST_EDGES);
    warn_of_omissions(report, rows);
    g_auto(GStrv) series = SCRATCH_NEW(char *, rows->len + 1);
    for (unsigned i = 0; i < rows->len; i++)
        series[i] = series_of(rows_at(rows, i), names);

    for (unsigned i = 0; i < report->profile->warnings->len; i++)
        (void)fprintf(out, "# Warning: %s\n", (char *)report->profile->warnings->pdata[i]);
    write_family(out, DURATION, "histogram", "How long the finished calls took.");
    for (unsigned i = 0; i < rows->len; i++)
        if (has_histogram(rows_at(rows, i)))
            write_histogram(out, series[i], rows_at(rows, i)->figures);
    for (size_t i = 0; i < G_N_ELEMENTS(COUNTERS); i++)
        write_counter(out, &COUNTERS[i], rows, series);
    if (profile_has_estimates(report->profile))
        write_estimates(out, report, names);
    write_family(out, "cygprof_omitted_edges", "gauge", "Pairs of function and parent past the limit.");
    (void)fprintf(out, "cygprof_omitted_edges %u\n", omitted);
}

const struct format FORMAT_PROMETHEUS = {.name = "prometheus",
                                         .files = "*.prom,*.prometheus",
                                         .write = write_prometheus,
                                         .needs_process_edges = true,
                                         .view = &VIEW_EDGES,
                                         .default_sort = COLUMN_TOTAL};
