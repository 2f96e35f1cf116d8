/* A function's percentiles, window by window. */
#include "symbolizer/explain/timeline.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/symbols/names.h"
#include "symbolizer/views/sections.h"
#include "symbolizer/views/style.h"

enum { FUNCTIONS_IN_DATA = 8, HEAD_LINES = 4, LEAST_WINDOWS = 8, NUMBER_WIDTH = 10, LABELS_WIDTH = 55 };

static const enum column_id FIELDS[] = {
    COLUMN_FUNCTION, COLUMN_FUNCTION_ID, COLUMN_WINDOW_TIME, COLUMN_WINDOW_DURATION, COLUMN_CALLS,
    COLUMN_P50,      COLUMN_P99,         COLUMN_MAX,         COLUMN_PARTIAL,         COLUMN_END};

/* A row of the view owns its figures and its window. */
struct owned {
    struct figures figures;
    struct window window;
};

static void row_clear(void *row)
{
    struct owned *owned = (struct owned *)((struct row *)row)->figures;
    window_clear(&owned->window);
    g_free(owned);
}

static GArray *window_rows(const struct report *report)
{
    g_autoptr(GArray) timelines = timelines_find(report->profile, report->query, FUNCTIONS_IN_DATA);
    GArray *rows = rows_new();
    g_array_set_clear_func(rows, row_clear);
    FOR_EACH_ROW (const struct timeline, timeline, timelines)
        FOR_EACH_ROW (struct window, window, timeline->windows) {
            struct owned *owned =
                g_memdup2(&(struct owned){timeline_figures(timeline, window), *window}, sizeof *owned);
            window->histogram = (struct histogram){0};
            rows_add(rows, (struct row){.function = timeline->function,
                                        .figures = &owned->figures,
                                        .window = &owned->window});
        }
    if (report->sort != COLUMN_WINDOW_TIME)
        rows_sort(rows, report->sort);
    return rows;
}

/* The p99, or with too few calls for one, the longest. */
static double height_of(const struct figures *figures)
{
    return figures_support(figures, 990) ? figures_percentile(figures, 990) : figures->finished.max_ns;
}

static void write_window(GString *out, const struct screen *screen, const struct row *row, double highest_ns)
{
    static const enum column_id shown[] = {COLUMN_P50, COLUMN_P99, COLUMN_MAX};
    g_string_append_len(out, number_time((double)window_start_unix_ns(row->window)).text + NUMBER_CLOCK_AT,
                        NUMBER_CLOCK_BYTES);
    text_append_right(out, number_count(row->figures->calls).text, NUMBER_WIDTH);
    for (size_t i = 0; i < G_N_ELEMENTS(shown); i++) {
        struct cell cell = cell_shown(row, shown[i]);
        text_append_right(out, cell.known ? number_duration((double)cell.number).text : "", NUMBER_WIDTH);
    }
    g_autoptr(GString) bar = g_string_new(NULL);
    text_repeat(bar, "█",
                (int)ceil(height_of(row->figures) / highest_ns * MAX(screen->width - LABELS_WIDTH, 0)));
    if (bar->len)
        style_append(g_string_append(out, "  "), screen, STYLE_BAR, bar->str);
    g_string_append_c(out, '\n');
}

static void write_head(GString *out, const struct screen *screen, const struct timeline *timeline)
{
    g_autofree char *name = name_shorten(timeline->function->symbol.name, screen->width / 2);
    const struct window *first = timeline->windows ? (const struct window *)timeline->windows->data : NULL;
    g_string_append_c(out, '\n');
    if (!first) {
        style_line(out, screen, STYLE_PLAIN,
                   "%s has no timeline: each thread keeps one for its costliest paths.", name);
        return;
    }
    style_line(out, screen, STYLE_STRONG, "%s, in windows of %s from %.*s, UTC", name,
               number_duration(window_ns(first)).text, NUMBER_DATE_BYTES,
               number_time((double)window_start_unix_ns(first)).text);
    if (timeline_is_partial(timeline))
        style_line(out, screen, STYLE_NOTICE, "These are %s of its calls. The rest were not followed.",
                   number_percent(timeline->known_share).text);
    style_line(out, screen, STYLE_FAINT, "%-*s%*s%*s%*s%*s", NUMBER_CLOCK_BYTES, "from", NUMBER_WIDTH,
               "calls", NUMBER_WIDTH, "p50", NUMBER_WIDTH, "p99", NUMBER_WIDTH, "max");
}

/* To fit the screen, windows widen, so that none is left out. */
static void write_timelines(GString *out, const struct report *report, GArray *rows, int lines)
{
    (void)rows;
    bool is_fitted = report->limit == LIMIT_DEFAULT;
    g_autoptr(GArray) timelines =
        timelines_find(report->profile, report->query, is_fitted ? 1 : FUNCTIONS_IN_DATA);
    unsigned most = is_fitted       ? MAX(lines / (int)MAX(timelines->len, 1) - HEAD_LINES, LEAST_WINDOWS)
                    : report->limit ? MAX(report->limit, 2)
                                    : UINT_MAX;
    if (!timelines->len)
        style_line(out, &report->screen, STYLE_PLAIN, "No function has a timeline here.");
    FOR_EACH_ROW (struct timeline, timeline, timelines) {
        while (timeline->windows && timeline->windows->len > most)
            windows_widen(&timeline->windows, g_array_index(timeline->windows, struct window, 0).power + 1);
        write_head(out, &report->screen, timeline);
        double highest_ns = 1;
        FOR_EACH_ROW (const struct window, window, timeline->windows) {
            struct figures figures = timeline_figures(timeline, window);
            highest_ns = fmax(highest_ns, height_of(&figures));
        }
        FOR_EACH_ROW (const struct window, window, timeline->windows) {
            struct figures figures = timeline_figures(timeline, window);
            write_window(out, &report->screen, &(struct row){.figures = &figures, .window = window},
                         highest_ns);
        }
    }
}

const struct view VIEW_TIMELINE = {
    .name = "timeline",
    .key = "windows",
    .caption = "Durations",
    .fields = FIELDS,
    .default_sort = COLUMN_WINDOW_TIME,
    .rows = window_rows,
    .text = write_timelines,
    .has_text_without_rows = true,
};
