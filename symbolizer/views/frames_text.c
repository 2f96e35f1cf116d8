/* The frames view as text. */
#include <inttypes.h>
#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/explain/worst_frames.h"
#include "symbolizer/symbols/names.h"
#include "symbolizer/views/sections.h"
#include "symbolizer/views/style.h"
#include "symbolizer/views/table.h"

enum { NAME_WIDTH = 40, SET_LINES = 14, ZONES_SHOWN = 8, LEAST_BARS = 8, NUMBER_WIDTH = 9, LABEL_WIDTH = 8 };
enum { SETS_IN_SUMMARY = 2 };

static const double NOTABLE_PREEMPTION = 0.2;

/* With no figures, the titles. Columns that do not fit are left out whole. */
static void write_durations(GString *out, const struct screen *screen, const char *label,
                            const struct figures *figures)
{
    static const enum column_id ids[] = {COLUMN_P50, COLUMN_P90,  COLUMN_P99,
                                         COLUMN_MAX, COLUMN_MEAN, COLUMN_MIN};
    if (figures && !figures->calls)
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "%-*s", LABEL_WIDTH, label);
    for (int i = 0; i < MIN((int)G_N_ELEMENTS(ids), (screen->width - LABEL_WIDTH) / NUMBER_WIDTH); i++) {
        struct cell cell = cell_shown(&(struct row){.figures = figures}, ids[i]);
        struct number_text number = number_duration((double)cell.number);
        text_append_right(line,
                          !figures     ? column_get(ids[i])->title
                          : cell.known ? number.text
                                       : "-",
                          NUMBER_WIDTH);
    }
    style_line(out, screen, figures ? STYLE_PLAIN : STYLE_FAINT, "%s", line->str);
}

static bool is_one_thread(const GArray *times)
{
    const struct frame_time *first = frame_times_at(times, 0);
    for (unsigned i = 1; i < times->len; i++) {
        const struct frame_time *time = frame_times_at(times, i);
        if (time->process != first->process || time->tid != first->tid || time->number <= time[-1].number)
            return false;
    }
    return true;
}

/* Each bar is the longest of its frames. */
static void write_bars(GString *out, const struct screen *screen, const struct frame_set *set)
{
    static const char *const heights[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const GArray *times = set->times;
    if (times->len < LEAST_BARS || !is_one_thread(times))
        return;
    uint64_t first = frame_times_at(times, 0)->number, last = frame_times_at(times, times->len - 1)->number;
    g_autofree char *before = g_strdup_printf("%" PRIu64 " ", first),
                    *after = g_strdup_printf(" %" PRIu64, last);
    int room = screen->width - text_width(before) - text_width(after);
    double frames = (double)(last - first) + 1, bars = fmin(frames, room);
    if (room < LEAST_BARS)
        return;
    g_autoptr(GString) line = g_string_new(NULL);
    for (unsigned bar = 1, i = 0; bar <= bars; bar++) {
        double ns = 0;
        for (; i < times->len && (double)(frame_times_at(times, i)->number - first) * bars < bar * frames;
             i++)
            ns = fmax(ns, frame_times_at(times, i)->ns);
        g_string_append(line, heights[(int)fmin(ceil(ns / fmax(set->frames.finished.max_ns, 1) * 8), 8)]);
    }
    style_append(out, screen, STYLE_FAINT, before);
    style_append(out, screen, STYLE_BAR, line->str);
    style_append(out, screen, STYLE_FAINT, after);
    g_string_append_c(out, '\n');
}

char *frames_bound_words(const struct frame_set *set)
{
    static const char *const verdicts[] = {
        [BOUND_UNKNOWN] =
            "The thread waits for much of a typical frame. GPU zones would tell if it is for the GPU.",
        [BOUND_CPU] = "Bound by the CPU.",
        [BOUND_GPU] = "Bound by the GPU.",
        [BOUND_NEITHER] = "Bound by neither CPU nor GPU: they take turns, or wait for something like vsync.",
    };
    GString *words = g_string_new(set->cpu.calls ? verdicts[frames_bound(set)] : "The CPU time is unknown.");
    if (frames_fill_both(set))
        g_string_append(words,
                        " But GPU zones fill the frame too: if the CPU's time is in the swap, the driver "
                        "spins while it waits for the GPU.");
    double share;
    const struct function *zone = frames_costliest_zone(set, &share);
    g_autofree char *name = zone ? name_shorten(zone->symbol.name, NAME_WIDTH) : NULL;
    if (zone)
        g_string_append_printf(words, " The costliest GPU zone is %s, with about %s of the GPU's time.", name,
                               number_percent(share).text);
    uint64_t lacking = number_less(set->frames.calls, set->gpu.calls);
    if (zone && lacking)
        g_string_append_printf(words, " %s frame%s no GPU time.", number_count(lacking).text,
                               lacking == 1 ? " has" : "s have");
    double preempted = 1 - (moments_mean(&set->cpu.finished) + moments_mean(&set->blocked.finished)) /
                               fmax(moments_mean(&set->frames.finished), 1);
    if (set->cpu.calls && preempted >= NOTABLE_PREEMPTION)
        g_string_append_printf(words, " The thread was preempted for %s of the time.",
                               number_percent(preempted).text);
    return g_string_free(words, FALSE);
}

/* In full while there is room, and then in a sentence each. */
static void write_worst(GString *out, const struct report *report, const struct frame_set *set, int last_line)
{
    g_autoptr(GArray) verdicts = worst_frames(set);
    bool is_fitted = report->limit == LIMIT_DEFAULT, in_full = true;
    if (verdicts->len)
        g_string_append_c(out, '\n');
    for (unsigned i = 0; i < verdicts->len; i++) {
        const struct verdict *verdict = &g_array_index(verdicts, struct verdict, i);
        if (i && (is_fitted ? !worst_frame_stands_out(verdict) || text_count_lines(out) + 2 > last_line
                            : (int)i == report->limit)) {
            style_line(out, &report->screen, STYLE_FAINT, "and %u more: --limit 0 shows them",
                       verdicts->len - i);
            return;
        }
        g_autofree char *label = g_strdup_printf("%u. ", i + 1);
        g_autofree char *words =
            worst_frame_sentence(set, verdict, MIN(NAME_WIDTH, report->screen.width / 2));
        style_paragraph(out, &report->screen, STYLE_PLAIN, label, words);
        size_t length = out->len;
        slow_text_details(out, report, text_width(label), verdict);
        in_full = !i || !is_fitted || (in_full && text_count_lines(out) + 2 <= last_line);
        if (!in_full)
            g_string_truncate(out, length);
    }
}

/* "render: 100 frames, 59.9 a second". The result is the caller's. */
static char *title_of(const struct frame_set *set, const struct screen *screen)
{
    g_autofree char *name = name_shorten(set->function->symbol.name, screen->width / 2);
    double rate = 1e9 / fmax(moments_mean(&set->frames.finished), 1);
    g_autofree char *pace = rate < 100 ? g_strdup_printf("%.*f", rate < 1 ? 3 : 1, rate)
                                       : g_strdup(number_count(number_round(rate)).text);
    return g_strdup_printf("%s: %s frame%s, %s a second", name, number_count(set->frames.calls).text,
                           number_plural(set->frames.calls), pace);
}

static void write_set(GString *out, const struct report *report, const struct frame_set *set, int lines)
{
    const struct screen *screen = &report->screen;
    int last_line = text_count_lines(out) + lines;
    g_autofree char *title = title_of(set, screen);
    g_string_append_c(out, '\n');
    style_line(out, screen, STYLE_STRONG, "%s", title);
    write_durations(out, screen, "", NULL);
    write_durations(out, screen, "frame", &set->frames);
    write_durations(out, screen, "CPU", &set->cpu);
    write_durations(out, screen, "blocked", &set->blocked);
    write_durations(out, screen, "GPU", &set->gpu);
    write_bars(out, screen, set);
    g_autofree char *bound = frames_bound_words(set);
    style_paragraph(out, screen, STYLE_NOTICE, "", bound);
    write_worst(out, report, set, last_line);
}

static void write_zones(GString *out, const struct report *report)
{
    static const struct shown_column shown[] = {
        {COLUMN_SELF, 0},     {COLUMN_FUNCTION, 0},   {COLUMN_PARENT, 0},    {COLUMN_CALLS, 1},
        {COLUMN_TOTAL, 4},    {COLUMN_P50, 1},        {COLUMN_P99, 4},       {COLUMN_MAX, 2},
        {COLUMN_VERTICES, 3}, {COLUMN_PRIMITIVES, 5}, {COLUMN_FRAGMENTS, 3}, {COLUMN_SOURCE, 5},
        {COLUMN_END, 0}};
    g_autoptr(GArray) rows = VIEW_FRAMES.appendix->rows(report);
    table_write_aside(out, report, "GPU zones, by self time", shown, rows,
                      report->limit == LIMIT_DEFAULT ? ZONES_SHOWN : (unsigned)report->limit);
}

void frames_write_text(GString *out, const struct report *report, GArray *rows, int lines)
{
    g_autoptr(GString) zones = g_string_new(NULL);
    write_zones(zones, report);
    if (report->query->under || report->query->hide)
        style_paragraph(out, &report->screen, STYLE_NOTICE, "",
                        "--under and --hide change only how the worst frames are explained.");
    lines -= text_count_lines(zones);
    view_cut(report, rows, MAX(lines / SET_LINES, 1));
    for (unsigned i = 0; i < rows->len; i++)
        write_set(out, report, rows_at(rows, i)->frame_set, lines / (int)rows->len);
    if (rows->len == 0 && report->profile->frame_sets->len)
        style_paragraph(out, &report->screen, STYLE_PLAIN, "",
                        "No frames match: --function goes by their name, and they have no parent.");
    else if (rows->len == 0)
        style_paragraph(
            out, &report->screen, STYLE_PLAIN, "",
            "No frames to show. A frame runs from one CYGPROF_FRAME(\"name\") of cygprof.h to the next.");
    g_string_append(out, zones->str);
}

static void summarise_set(GString *out, const struct screen *screen, const struct frame_set *set)
{
    static const char *const bounds[] = {[BOUND_UNKNOWN] = "",
                                         [BOUND_CPU] = ", bound by the CPU",
                                         [BOUND_GPU] = ", bound by the GPU",
                                         [BOUND_NEITHER] = ", bound by neither CPU nor GPU"};
    g_autofree char *title = title_of(set, screen);
    g_autoptr(GString) words = g_string_new(title);
    g_string_append_printf(words, "%s. The longest", bounds[frames_bound(set)]);
    const struct frame_time *longest = frames_longest(set);
    if (longest)
        g_string_append_printf(words, ", frame %" PRIu64 ",", longest->number);
    g_string_append_printf(words, " took %s", number_duration(set->frames.finished.max_ns).text);
    if (figures_support(&set->frames, 500))
        g_string_append_printf(words, " (usually %s)",
                               number_duration(figures_percentile(&set->frames, 500)).text);
    style_paragraph(out, screen, STYLE_PLAIN, "", g_string_append_c(words, '.')->str);
}

static void summarise_zone(GString *out, const struct screen *screen, const struct row *row)
{
    g_autofree char *name = name_shorten(row->function->symbol.name, NAME_WIDTH);
    g_autofree char *words =
        g_strdup_printf("The costliest is %s: %s of self time in %s call%s.", name,
                        number_duration(row->figures->self_ns).text, number_count(row->figures->calls).text,
                        number_plural(row->figures->calls));
    style_paragraph(out, screen, STYLE_PLAIN, "", words);
}

void frames_write_summary(GString *out, const struct report *report)
{
    struct report by_total = *report;
    by_total.sort = VIEW_FRAMES.default_sort;
    g_autoptr(GArray) sets = VIEW_FRAMES.rows(&by_total), zones = VIEW_FRAMES.appendix->rows(&by_total);
    if (sets->len || zones->len)
        style_line(out, &report->screen, STYLE_STRONG, "%s: --view frames has more",
                   sets->len ? "Frames" : "GPU zones");
    for (unsigned i = 0; i < MIN(sets->len, SETS_IN_SUMMARY); i++)
        summarise_set(out, &report->screen, rows_at(sets, i)->frame_set);
    if (zones->len && !sets->len)
        summarise_zone(out, &report->screen, rows_at(zones, 0));
}
