/* The distribution of each edge's calls on a log scale. One per caller, because two callers often use a
 * function in two ways. */
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/symbols/names.h"
#include "symbolizer/views/sections.h"
#include "symbolizer/views/style.h"

enum { FINEST_PER_OCTAVE = 8, LEAST_BINS = 8, MOST_BINS = 24, HEAD_LINES = 3, LABELS_WIDTH = 30 };

static const enum column_id FIELDS[] = {COLUMNS_OF_EDGE, COLUMN_LOW,     COLUMN_HIGH,      COLUMN_COUNT,
                                        COLUMN_RETIRED,  COLUMN_PARTIAL, COLUMN_ESTIMATED, COLUMN_END};

static GArray *distribution_rows(const struct report *report)
{
    g_autoptr(GArray) edges = view_edge_rows(report);
    GArray *rows = rows_new();
    for (unsigned i = 0; i < edges->len; i++)
        if (rows_at(edges, i)->figures->histogram.length)
            rows_add(rows, *rows_at(edges, i));
    return rows;
}

static int bins_spanned(const struct figures *figures, double per_octave)
{
    return figures_bin(figures, figures->histogram.length - 1, per_octave) -
           figures_bin(figures, 0, per_octave) + 1;
}

static void append_bins(GArray *bins, struct row row, double per_octave, bool with_empty)
{
    const struct histogram *histogram = &row.figures->histogram;
    int bin = figures_bin(row.figures, 0, per_octave);
    for (unsigned i = 0; i < histogram->length; bin++) {
        row.low_ns = bin ? exp2(bin / per_octave) : 0;
        row.high_ns = exp2((bin + 1) / per_octave);
        for (row.count = 0; i < histogram->length && figures_bin(row.figures, i, per_octave) <= bin; i++)
            row.count = number_add(row.count, histogram->buckets[i].count);
        if (row.count || with_empty)
            g_array_append_val(bins, row);
    }
}

static GArray *expand_to_bins(const GArray *rows)
{
    GArray *bins = rows_new();
    for (unsigned i = 0; i < rows->len; i++)
        append_bins(bins, *rows_at(rows, i), FINEST_PER_OCTAVE, false);
    return bins;
}

static struct number_text count_of(const struct row *row, uint64_t count)
{
    return *cell_mark(row, COLUMN_COUNT) ? number_rough_count(count) : number_count(count);
}

static void write_head(GString *out, const struct screen *screen, const struct row *row)
{
    const struct figures *figures = row->figures;
    g_autofree char *name = name_shorten(row->function->symbol.name, screen->width / 2);
    g_autofree char *parent =
        row->parent ? name_shorten(row->parent->symbol.name, screen->width - 6 - text_width(name)) : NULL;
    g_string_append_c(out, '\n');
    style_line(out, screen, STYLE_STRONG, "%s%s%s%s%s", figures->partial ? "~ " : "", name, marks_of(row),
               parent ? " ← " : "", parent ? parent : "");
    g_autoptr(GString) facts = g_string_new(NULL);
    g_string_printf(facts, "%s%s call%s", cell_mark(row, COLUMN_COUNT),
                    count_of(row, figures->finished.count).text, number_plural(figures->finished.count));
    static const enum column_id marks[] = {COLUMN_MIN, COLUMN_P50, COLUMN_P90, COLUMN_P99, COLUMN_MAX};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        struct cell cell = cell_shown(row, marks[i]);
        if (cell.known)
            g_string_append_printf(facts, ", %s %s%s", column_get(marks[i])->title, cell_mark(row, marks[i]),
                                   number_duration((double)cell.number).text);
    }
    style_line(out, screen, STYLE_PLAIN, "%s", facts->str);
}

static void write_bar(GString *out, const struct screen *screen, const struct row *bin, uint64_t highest)
{
    static const char *const eighths[] = {"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
    text_append_right(out, number_duration(fmax(bin->low_ns, bin->figures->min_ns)).text, 8);
    g_string_append(out, " –");
    text_append_right(out, number_duration(fmin(bin->high_ns, bin->figures->finished.max_ns)).text, 9);
    if (bin->count) {
        g_autofree char *count =
            g_strconcat(cell_mark(bin, COLUMN_COUNT), count_of(bin, bin->count).text, NULL);
        text_append_right(out, count, 9);
        int length =
            (int)ceil((double)bin->count / (double)highest * 8 * MAX(screen->width - LABELS_WIDTH, 1));
        g_autoptr(GString) bar = g_string_new(NULL);
        text_repeat(bar, "█", length / 8);
        g_string_append(bar, eighths[length % 8]);
        g_string_append_c(out, ' ');
        style_append(out, screen, STYLE_BAR, bar->str);
    }
    g_string_append_c(out, '\n');
}

static void write_histograms(GString *out, const struct report *report, GArray *rows, int lines)
{
    view_cut(report, rows, MAX(lines / (HEAD_LINES + LEAST_BINS), 1));
    int most_bins = report->limit == LIMIT_DEFAULT ? lines / (int)rows->len - HEAD_LINES : MOST_BINS;
    most_bins = CLAMP(most_bins, LEAST_BINS, MOST_BINS);
    FOR_EACH_ROW (const struct row, row, rows) {
        /* The finest scale that fits: parts of an octave, then whole ones. */
        double per_octave = FINEST_PER_OCTAVE;
        while (bins_spanned(row->figures, per_octave) > most_bins)
            per_octave = per_octave > 1 ? per_octave / 2 : 1 / (1 / per_octave + 1);
        g_autoptr(GArray) bins = rows_new();
        append_bins(bins, *row, per_octave, true);
        uint64_t highest = 1;
        for (unsigned j = 0; j < bins->len; j++)
            highest = MAX(highest, rows_at(bins, j)->count);
        write_head(out, &report->screen, row);
        for (unsigned j = 0; j < bins->len; j++)
            write_bar(out, &report->screen, rows_at(bins, j), highest);
    }
}

const struct view VIEW_HISTOGRAM = {
    .name = "histogram",
    .caption = "Durations of each function ← parent",
    .fields = FIELDS,
    .sort_keys = EDGE_FIELDS,
    .default_sort = COLUMN_SELF,
    .rows = distribution_rows,
    .expand = expand_to_bins,
    .text = write_histograms,
};
