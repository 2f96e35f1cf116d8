#include <math.h>
#include <string.h>

#include "common/plumbing.h"
#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/diff/latency.h"
#include "symbolizer/diff/output.h"
#include "symbolizer/symbols/names.h"
#include "symbolizer/views/style.h"

static const char MARGIN[] = "         ";
enum { INDENT = sizeof MARGIN - 1 };

enum section {
    SECTION_FAILING_CAUSES,
    SECTION_FAILING_CALLERS,
    SECTION_SLOWER,
    SECTION_MAYBE_SLOWER,
    SECTION_FASTER,
    SECTION_MAYBE_FASTER,
    SECTION_SLIGHT,
    SECTION_NEW,
    SECTION_GONE,
    SECTION_RETIRED,
    SECTIONS
};

enum { BESIDE_LATENCIES = 3 };

static const struct {
    const char *caption;
    unsigned most;
    bool in_brief; /* a list of names */
} LAYOUT[SECTIONS] = {
    [SECTION_FAILING_CAUSES] = {"Regressions", 20, false},
    [SECTION_FAILING_CALLERS] = {"Callers that they slow down", 5, false},
    [SECTION_SLOWER] = {"Slower", 10, false},
    [SECTION_MAYBE_SLOWER] = {"Perhaps slower, but within the noise", 5, false},
    [SECTION_FASTER] = {"Faster", 10, false},
    [SECTION_MAYBE_FASTER] = {"Perhaps faster, but within the noise", 5, false},
    [SECTION_SLIGHT] = {"Changed, but by too little of the time to matter", 10, true},
    [SECTION_NEW] = {"New", 10, true},
    [SECTION_GONE] = {"Gone", 10, true},
    [SECTION_RETIRED] = {"Retired, and so compared only as part of their callers", 5, true},
};

/* SECTIONS if it is not shown, as C++ plumbing is not that only passes a change on. */
static enum section section_of(const struct subject *subject)
{
    const struct finding *finding = &subject->finding;
    bool is_cause =
        !finding->cause && (finding->fails || (finding->matters && finding->change <= CHANGE_FASTER));
    if (!is_cause && plumbing_of(subject->symbol.name) == PLUMBING_PIPE)
        return SECTIONS;
    static const enum section by_change[] = {
        [CHANGE_SLOWER] = SECTION_SLOWER, [CHANGE_FASTER] = SECTION_FASTER,   [CHANGE_NEW] = SECTION_NEW,
        [CHANGE_GONE] = SECTION_GONE,     [CHANGE_RETIRED] = SECTION_RETIRED, [CHANGE_NONE] = SECTIONS};
    if (finding->fails)
        return finding->cause ? SECTION_FAILING_CALLERS : SECTION_FAILING_CAUSES;
    if (finding->change > CHANGE_FASTER || (finding->matters && finding->is_sure))
        return by_change[finding->change];
    if (!finding->matters)
        return SECTION_SLIGHT;
    return finding->change == CHANGE_SLOWER ? SECTION_MAYBE_SLOWER : SECTION_MAYBE_FASTER;
}

static char *short_name(const struct subject *subject, const struct screen *screen)
{
    return name_shorten_shown(subject->symbol.name, screen->width / 2 - INDENT);
}

static char *explain(const struct finding *finding, const struct screen *screen)
{
    static const char *const where[METRICS] = {[METRIC_P50] = "in the median",
                                               [METRIC_P1] = "even in its fastest calls",
                                               [METRIC_MEAN] = "on average",
                                               [METRIC_SELF] = "in its own code",
                                               [METRIC_P99] = "in the tail"};
    bool is_slower = finding->change == CHANGE_SLOWER, is_calls = finding->metric == METRIC_CALLS;
    if (finding->change == CHANGE_NEW)
        return g_strdup("not called before");
    const struct subject *other = is_calls ? finding->calls_from : finding->cause;
    g_autofree char *name = other ? short_name(other, screen) : g_strdup("");
    if (is_calls)
        return g_strconcat(is_slower ? "called more often" : "called less often", other ? ", from " : "",
                           name, NULL);
    return g_strconcat(is_slower ? "slower " : "faster ", where[finding->metric], other ? ", through " : "",
                       name, NULL);
}

static void append_figure(GString *text, const struct comparison *comparison, const struct subject *subject,
                          enum metric metric, const char *title)
{
    struct number_text sides[SIDES];
    for (int side = 0; side < SIDES; side++) {
        double value = LEAST(comparison, subject, side, of[metric]);
        if (isnan(value))
            return;
        sides[side] =
            metric == METRIC_CALLS ? number_count(number_round(value)) : number_tight_duration(value);
    }
    bool differ = strcmp(sides[SIDE_OLD].text, sides[SIDE_NEW].text) != 0;
    g_string_append_printf(text, "%s %s%s%s, ", title, sides[SIDE_OLD].text, differ ? "→" : "",
                           differ ? sides[SIDE_NEW].text : "");
}

static char *size_of(enum change change, double ratio)
{
    if (change == CHANGE_NEW || change == CHANGE_GONE)
        return g_strdup(change == CHANGE_NEW ? "new" : "gone");
    if (ratio <= 0.5)
        return g_strdup_printf("÷%.*f", ratio > 0.1, 1 / fmax(ratio, 1.0 / 999999));
    if (ratio < 2)
        return g_strdup_printf("%+.0f%%", 100 * (ratio - 1));
    return g_strdup_printf("×%.*f", ratio < 10, fmin(ratio, 999999));
}

static void write_subject(GString *out, const struct comparison *comparison, const struct screen *screen,
                          const struct subject *subject)
{
    const struct finding *finding = &subject->finding;
    const struct symbol *symbol = &subject->symbol;
    g_autofree char *size = size_of(finding->change, finding->ratio);
    g_autofree char *why = explain(finding, screen);
    g_autofree char *name = name_shorten_shown(
        symbol->name, MAX(screen->width - INDENT - 2 - text_width(why), screen->width / 3));
    style_line(out, screen, finding->fails && !finding->cause ? STYLE_NOTICE : STYLE_PLAIN, "%*s%s  %s: %s",
               INDENT - 2 - text_width(size), "", size, name, why);

    g_autoptr(GString) facts = g_string_new(NULL);
    for (int metric = 0; metric < METRICS; metric++)
        if (metric == METRIC_P50 || metric == METRIC_P99 || metric == METRIC_CALLS ||
            metric == (int)finding->metric)
            append_figure(facts, comparison, subject, metric, METRIC_NAMES[metric]);
    g_string_append_printf(facts, "%s of the time", number_percent(finding->share).text);
    if (symbol->file)
        g_string_append_printf(facts, ", %s:%d", text_base_name(symbol->file), symbol->line);
    style_paragraph(out, screen, STYLE_FAINT, MARGIN, facts->str);
}

/* Returns how many functions are in it. */
static unsigned write_section(GString *out, const struct comparison *comparison, const struct screen *screen,
                              enum section section)
{
    g_autoptr(GString) names = g_string_new(NULL);
    /* Named latencies are what was asked for, and the rest must not bury them. */
    unsigned count = 0, most = comparison->latencies ? BESIDE_LATENCIES : LAYOUT[section].most;
    FOR_EACH (const struct subject, subject, comparison->subjects) {
        if (section_of(subject) != section || ++count > most)
            continue;
        if (count == 1)
            style_line(g_string_append_c(out, '\n'), screen, STYLE_STRONG, "%s", LAYOUT[section].caption);
        if (!LAYOUT[section].in_brief) {
            write_subject(out, comparison, screen, subject);
            continue;
        }
        g_autofree char *name = short_name(subject, screen);
        g_string_append_printf(names, "%s%s", count > 1 ? ", " : "", name);
        g_autofree char *size =
            section == SECTION_SLIGHT ? size_of(subject->finding.change, subject->finding.ratio) : NULL;
        if (size || subject->finding.matters)
            g_string_append_printf(names, " (%s)", size ? size : number_percent(subject->finding.share).text);
        double old_ns = LEAST(comparison, subject, SIDE_OLD, estimated_ns),
               new_ns = LEAST(comparison, subject, SIDE_NEW, estimated_ns);
        if (section == SECTION_RETIRED && !isnan(old_ns + new_ns))
            g_string_append_printf(names, " (≈%s→≈%s)", number_tight_duration(old_ns).text,
                                   number_tight_duration(new_ns).text);
    }
    style_paragraph(out, screen, STYLE_PLAIN, MARGIN, names->str);
    if (count > most)
        style_line(out, screen, STYLE_FAINT, "%*sand %s more: --format json has all.", INDENT, "",
                   number_count(count - most).text);
    return count;
}

static void write_latency(GString *out, const struct screen *screen, const struct latency *latency)
{
    const struct latency_side *old = &latency->sides[SIDE_OLD], *new = &latency->sides[SIDE_NEW];
    g_autofree char *size = size_of(latency->change, latency->ratio);
    g_autofree char *name = name_shorten_shown(latency->symbol.name, screen->width / 2 - INDENT);
    bool is_unsure = latency->change <= CHANGE_FASTER && !latency->is_sure;
    style_line(out, screen, latency->fails ? STYLE_NOTICE : STYLE_PLAIN, "%*s%s  %s: %s %s%s%s%s",
               INDENT - 2 - text_width(size), "", size, name, latency->statistic->name,
               old->runs ? number_tight_duration(old->ns).text : "", old->runs && new->runs ? "→" : "",
               new->runs ? number_tight_duration(new->ns).text : "", is_unsure ? ", within the noise" : "");
    if (is_unsure || !latency->added || !latency->added->len)
        return;
    style_line(out, screen, STYLE_FAINT, "%sAdded to %s:", MARGIN,
               latency->is_added_to_tail ? "the mean of the slowest 1%" : "the mean");
    FOR_EACH_ROW (const struct breakdown_part, part, latency->added) {
        struct number_text added = number_tight_duration(part->ns - part->old_ns);
        g_autofree char *label =
            g_strdup_printf("%s%*s+%s  ", MARGIN, INDENT - 2 - text_width(added.text), "", added.text);
        style_paragraph(out, screen, STYLE_PLAIN, label, part->words);
    }
}

static char *conclude_latencies(const struct comparison *comparison, const struct screen *screen)
{
    if (!comparison->fails)
        return g_strdup_printf("PASS: no named latency is certainly over %g%% slower.",
                               100 * comparison->fail_over);
    unsigned failing = 0;
    FOR_EACH (const struct latency, latency, comparison->latencies)
        failing += latency->fails;
    const struct latency *first = comparison->latencies->pdata[0];
    g_autofree char *name = name_shorten_shown(first->symbol.name, screen->width / 2 - INDENT);
    g_autofree char *others = failing > 1 ? g_strdup_printf(" and %u more", failing - 1) : g_strdup("");
    return g_strdup_printf("FAIL: over %g%% slower in the %s of %s%s.", 100 * comparison->fail_over,
                           first->statistic->name, name, others);
}

static char *conclude(const struct comparison *comparison, const struct screen *screen, unsigned causes)
{
    if (!comparison->fails)
        return g_strdup_printf("PASS: nothing that matters is certainly over %g%% slower.",
                               100 * comparison->fail_over);
    g_autofree char *name = short_name(comparison->subjects->pdata[0], screen);
    g_autofree char *others = causes > 1 ? g_strdup_printf(" and %u more", causes - 1) : g_strdup("");
    return g_strdup_printf("FAIL: over %g%% slower, because of %s%s.", 100 * comparison->fail_over, name,
                           others);
}

void diff_write_text(FILE *file, const struct comparison *comparison, const struct screen *screen)
{
    g_autoptr(GString) out = g_string_new(NULL);
    unsigned old = comparison->side_runs[SIDE_OLD], count = comparison->subjects->len, counts[SECTIONS];
    style_line(out, screen, STYLE_STRONG, "%u old run%s against %u new%s, %s function%s", old,
               number_plural(old), comparison->side_runs[SIDE_NEW],
               comparison->is_alternated ? ", taken by turns" : "", number_count(count).text,
               number_plural(count));
    if (comparison->latencies) {
        style_line(g_string_append_c(out, '\n'), screen, STYLE_STRONG, "Latency, by the wall clock");
        FOR_EACH (const struct latency, latency, comparison->latencies)
            write_latency(out, screen, latency);
    }
    for (int section = 0; section < SECTIONS; section++)
        counts[section] = write_section(out, comparison, screen, section);
    if (text_count_lines(out) == 1)
        style_line(out, screen, STYLE_PLAIN, "No function changed.");
    if (comparison->warnings->len || !isnan(comparison->fail_over))
        g_string_append_c(out, '\n');
    for (unsigned i = 0; i < comparison->warnings->len; i++) {
        g_autofree char *note = g_strconcat("Note: ", comparison->warnings->pdata[i], NULL);
        style_paragraph(out, screen, STYLE_PLAIN, "", note);
    }
    if (!isnan(comparison->fail_over)) {
        g_autofree char *conclusion = comparison->latencies
                                          ? conclude_latencies(comparison, screen)
                                          : conclude(comparison, screen, counts[SECTION_FAILING_CAUSES]);
        style_paragraph(out, screen, STYLE_STRONG, "", conclusion);
    }
    (void)fputs(out->str, file);
}
