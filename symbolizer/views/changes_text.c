#include <math.h>
#include <string.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/symbols/names.h"
#include "symbolizer/views/changes.h"
#include "symbolizer/views/ink.h"

enum { INDENT = 9 };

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

static enum section section_of(const struct finding *finding)
{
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

static void write_wrapped(GString *out, const struct screen *screen, enum ink ink, int indent,
                          const char *text)
{
    g_auto(GStrv) lines = text_wrap(text, screen->width - indent);
    for (char **line = lines; *line; line++)
        ink_line(out, screen, ink, "%*s%s", indent, "", *line);
}

static char *short_name(const struct subject *subject, const struct screen *screen)
{
    return name_shorten(subject->symbol.name, screen->width / 2 - INDENT);
}

static char *explain(const struct finding *finding, const struct screen *screen)
{
    static const char *const where[MEASURES] = {[MEASURE_P50] = "in the median",
                                                [MEASURE_P1] = "even in its fastest calls",
                                                [MEASURE_MEAN] = "on average",
                                                [MEASURE_SELF] = "in its own code",
                                                [MEASURE_P99] = "in the tail"};
    bool is_slower = finding->change == CHANGE_SLOWER, is_calls = finding->measure == MEASURE_CALLS;
    if (finding->change == CHANGE_NEW)
        return g_strdup("not called before");
    const struct subject *other = is_calls ? finding->calls_from : finding->cause;
    g_autofree char *name = other ? short_name(other, screen) : g_strdup("");
    if (is_calls)
        return g_strconcat(is_slower ? "called more often" : "called less often", other ? ", from " : "",
                           name, NULL);
    return g_strconcat(is_slower ? "slower " : "faster ", where[finding->measure], other ? ", through " : "",
                       name, NULL);
}

static void append_figure(GString *text, const struct comparison *comparison, const struct subject *subject,
                          enum measure measure, const char *title)
{
    struct number_text sides[SIDES];
    for (int side = 0; side < SIDES; side++) {
        double value = LEAST(comparison, subject, side, of[measure]);
        if (isnan(value))
            return;
        sides[side] = measure == MEASURE_CALLS ? number_count(number_round(value)) : number_duration(value);
    }
    g_autoptr(GString) values = g_string_new(sides[SIDE_OLD].text);
    if (strcmp(sides[SIDE_OLD].text, sides[SIDE_NEW].text) != 0)
        g_string_append_printf(values, "→%s", sides[SIDE_NEW].text);
    g_string_replace(values, " ", "", 0);
    g_string_append_printf(text, "%s %s, ", title, values->str);
}

static char *size_of(const struct finding *finding)
{
    if (finding->change == CHANGE_NEW)
        return g_strdup("new");
    if (finding->ratio < 2)
        return g_strdup_printf("%+.0f%%", 100 * (finding->ratio - 1));
    return g_strdup_printf("×%.*f", finding->ratio < 10, fmin(finding->ratio, 999999));
}

static void write_subject(GString *out, const struct comparison *comparison, const struct screen *screen,
                          const struct subject *subject)
{
    const struct finding *finding = &subject->finding;
    const struct symbol *symbol = &subject->symbol;
    g_autofree char *size = size_of(finding);
    g_autofree char *why = explain(finding, screen);
    g_autofree char *name =
        name_shorten(symbol->name, MAX(screen->width - INDENT - 2 - text_width(why), screen->width / 3));
    ink_line(out, screen, finding->fails && !finding->cause ? INK_NOTICE : INK_PLAIN, "%*s%s  %s: %s",
             INDENT - 2 - text_width(size), "", size, name, why);

    g_autoptr(GString) facts = g_string_new(NULL);
    for (int measure = 0; measure < MEASURES; measure++)
        if (measure == MEASURE_P50 || measure == MEASURE_P99 || measure == MEASURE_CALLS ||
            measure == (int)finding->measure)
            append_figure(facts, comparison, subject, measure, CHANGES_MEASURES[measure]);
    g_string_append_printf(facts, "%s of the time", number_percent(finding->share).text);
    if (symbol->file)
        g_string_append_printf(facts, ", %s:%d", text_base_name(symbol->file), symbol->line);
    write_wrapped(out, screen, INK_FAINT, INDENT, facts->str);
}

/* Returns how many functions are in it. */
static unsigned write_section(GString *out, const struct comparison *comparison, const struct screen *screen,
                              enum section section)
{
    g_autoptr(GString) names = g_string_new(NULL);
    unsigned count = 0;
    for (unsigned i = 0; i < comparison->subjects->len; i++) {
        const struct subject *subject = comparison->subjects->pdata[i];
        if (section_of(&subject->finding) != section || ++count > LAYOUT[section].most)
            continue;
        if (count == 1)
            ink_line(g_string_append_c(out, '\n'), screen, INK_STRONG, "%s", LAYOUT[section].caption);
        if (!LAYOUT[section].in_brief) {
            write_subject(out, comparison, screen, subject);
            continue;
        }
        g_autofree char *name = short_name(subject, screen);
        g_string_append_printf(names, "%s%s", count > 1 ? ", " : "", name);
        g_autofree char *size = section == SECTION_SLIGHT ? size_of(&subject->finding) : NULL;
        if (size || subject->finding.matters)
            g_string_append_printf(names, " (%s)", size ? size : number_percent(subject->finding.share).text);
    }
    write_wrapped(out, screen, INK_PLAIN, INDENT, names->str);
    if (count > LAYOUT[section].most)
        ink_line(out, screen, INK_FAINT, "%*sand %s more: --format json has all.", INDENT, "",
                 number_count(count - LAYOUT[section].most).text);
    return count;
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

void changes_write_text(FILE *file, const struct comparison *comparison, const struct screen *screen)
{
    g_autoptr(GString) out = g_string_new(NULL);
    unsigned old = comparison->side_runs[SIDE_OLD], count = comparison->subjects->len, counts[SECTIONS];
    ink_line(out, screen, INK_STRONG, "%u old run%s against %u new%s, %s function%s", old, number_plural(old),
             comparison->side_runs[SIDE_NEW], comparison->is_alternated ? ", taken by turns" : "",
             number_count(count).text, number_plural(count));
    for (int section = 0; section < SECTIONS; section++)
        counts[section] = write_section(out, comparison, screen, section);
    if (ink_count_lines(out) == 1)
        ink_line(out, screen, INK_PLAIN, "No function changed.");
    if (comparison->warnings->len || !isnan(comparison->fail_over))
        g_string_append_c(out, '\n');
    for (unsigned i = 0; i < comparison->warnings->len; i++) {
        g_autofree char *note = g_strconcat("Note: ", comparison->warnings->pdata[i], NULL);
        write_wrapped(out, screen, INK_PLAIN, 0, note);
    }
    if (!isnan(comparison->fail_over)) {
        g_autofree char *conclusion = conclude(comparison, screen, counts[SECTION_FAILING_CAUSES]);
        write_wrapped(out, screen, INK_STRONG, 0, conclusion);
    }
    (void)fputs(out->str, file);
}
