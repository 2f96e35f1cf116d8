/* Slow calls and waits as text, for the slow view and the summary. Each section opens with a blank line and a
 * caption, and is left out if it has nothing. */
#include "symbolizer/views/sections.h"

#include <math.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/scratch.h"
#include "symbolizer/base/text.h"
#include "symbolizer/model/tags.h"
#include "symbolizer/symbols/names.h"
#include "symbolizer/views/style.h"
#include "symbolizer/views/table.h"

enum { NAME_WIDTH = 48, STEPS_SHOWN = 10, NUMBER_WIDTH = 8 };

/* A step is worth a line from this share of the call. */
static const double SHARE = 0.02;

static const char NO_BREAK[] = "\u00a0";

static int name_width(const struct screen *screen)
{
    return MIN(NAME_WIDTH, screen->width / 2);
}

void slow_text_sentence(GString *out, const struct screen *screen, const char *label,
                        const struct verdict *verdict)
{
    g_autofree char *words = verdict_sentence(verdict, name_width(screen));
    int indent = text_width(label);
    g_autoptr(GRegex) before_unit = g_regex_new("(?<=\\d) (?=[nµm]?s\\b)", 0, 0, NULL);
    g_autofree char *bound = g_regex_replace_literal(before_unit, words, -1, 0, NO_BREAK, 0, NULL);
    g_auto(GStrv) lines = text_wrap(bound, screen->width - indent);
    for (char **line = lines; *line; line++) {
        g_autoptr(GString) text = g_string_new(*line);
        g_string_replace(text, NO_BREAK, " ", 0);
        style_line(out, screen, verdict_is_notable(verdict) ? STYLE_PLAIN : STYLE_FAINT, "%*s%s", indent,
                   line == lines ? label : "", text->str);
    }
    g_autofree char *tags = tags_words(verdict->call->tags);
    if (*tags)
        style_line(out, screen, STYLE_PLAIN, "%*s%s", MAX(indent, 2), "", tags);
}

static void write_place(GString *out, const struct report *report, int indent, const struct slow_call *call)
{
    g_autoptr(GString) line = g_string_new(NULL);
    bool goes_by_title = call->process->title && call->tid == call->process->pid;
    g_string_printf(line, "%*sat %.*s UTC (%s in), %s %s %u", indent, "", NUMBER_CLOCK_BYTES,
                    number_time(slow_call_unix_ns(call)).text + NUMBER_CLOCK_AT,
                    number_duration(fmax(call->start_ns + call->paused_ns, 0)).text,
                    goes_by_title ? "process" : "thread",
                    goes_by_title ? call->process->title : call->thread_name, call->tid);
    if (report->profile->processes->len > 1 && !goes_by_title &&
        (call->tid != call->process->pid || !g_str_equal(call->thread_name, call->process->name)))
        g_string_append_printf(line, " of %s %u", process_label(call->process), call->process->pid);
    for (unsigned i = 0; i < call->depth; i++) {
        g_autofree char *name = i < call->stack_count
                                    ? name_shorten(call->stack[i]->function->symbol.name, NAME_WIDTH * 2 / 3)
                                    : NULL;
        if (!name || (i && text_width(line->str) + text_width(name) + 14 > report->screen.width)) {
            g_string_append_printf(line, " ← %u more", call->depth - i);
            break;
        }
        g_string_append_printf(line, "%s%s", i ? " ← " : ", called from ", name);
    }
    style_line(out, &report->screen, STYLE_FAINT, "%s", line->str);
    if (call->native_stack && *call->native_stack) {
        g_autofree char *native = g_strjoinv(" ← ", call->native_stack);
        style_line(out, &report->screen, STYLE_FAINT, "%*ssampled in %s", indent, "", native);
    }
}

static void write_around(GString *out, const struct screen *screen, int indent,
                         const struct slow_call *around)
{
    g_autofree char *name = name_shorten(around->path->function->symbol.name, name_width(screen));
    style_line(out, screen, STYLE_FAINT, "%*spart of %s in %s (usually %s)", indent, "",
               number_duration(slow_call_ns(around)).text, name,
               number_duration(explain_p50_ns(around->path)).text);
}

/* The sentence's part for that step which is no wait; or NULL. */
static const struct verdict_part *running_part_of(const struct verdict *verdict, const struct step *step)
{
    for (const struct verdict_part *part = verdict->parts; part < verdict->parts + verdict->part_count;
         part++)
        if (verdict_step(verdict, part->step) == step && part->cause != CAUSE_BLOCKED &&
            part->cause != CAUSE_PREEMPTED)
            return part;
    return NULL;
}

/* From 1, the step is worth a line. Whatever the sentence names has one. */
static double weight_of(const struct verdict *verdict, unsigned index, bool of_self)
{
    const struct step *step = verdict_step(verdict, index);
    bool is_named = index == 0 || index == verdict->culprit;
    for (unsigned i = 0; i < verdict->part_count; i++)
        is_named |= index == verdict->parts[i].step;
    if (is_named)
        return INFINITY;
    return (of_self ? step->seen.self_ns : step->total_ns) / slow_call_ns(verdict->call) / SHARE;
}

/* Where there are too many, wrappers go first, and then the steps with the least time of their own. Returns
 * how many are shown. */
static unsigned choose_steps(const struct verdict *verdict, bool all, bool *shown)
{
    unsigned count = verdict->outline->len, chosen = 0;
    for (unsigned i = 0; i < count; i++) {
        shown[i] = (all && verdict_step(verdict, i)->total_ns > 0) || weight_of(verdict, i, false) >= 1;
        chosen += shown[i];
    }
    for (; !all && chosen > STEPS_SHOWN; chosen--) {
        unsigned least = 0;
        for (unsigned i = 1; i < count; i++) {
            double bonus = verdict_step(verdict, i)->depth == 1 ? weight_of(verdict, i, false) : 0;
            if (shown[i] && bonus < 1 / SHARE / 2 &&
                weight_of(verdict, i, true) <= weight_of(verdict, least, true))
                least = i;
        }
        shown[least] = least == 0;
    }
    return chosen;
}

static void append_number(GString *line, const char *text)
{
    text_repeat(line, " ", NUMBER_WIDTH - text_width(text));
    g_string_append_printf(line, "%s ", text);
}

static void append_figures(GString *line, const struct verdict *verdict, const struct step *step)
{
    bool has_usual = !isnan(verdict->p50_ns), is_usual = step_is_usual(step);
    const char *none = step->is_unsure ? "?" : "-";
    append_number(line, number_duration(step->total_ns).text);
    if (has_usual)
        append_number(line, is_usual ? number_duration(step->usual_total_ns).text : none);
    append_number(line, step->seen.calls && step->depth ? number_count(step->seen.calls).text : "");
    if (has_usual)
        append_number(line, !step->depth ? ""
                            : is_usual   ? number_count(number_round(step->usual_calls)).text
                                         : none);
}

static void append_notes(GString *line, const struct verdict *verdict, const struct step *step)
{
    const struct slow_item *seen = &step->seen;
    double least_ns = SHARE * slow_call_ns(verdict->call);
    const struct symbol *symbol = &step->path->function->symbol;
    if (symbol->file && verdict->has_culprit && step == verdict_step(verdict, verdict->culprit))
        g_string_append_printf(line, "  %s:%d", text_base_name(symbol->file), symbol->line);
    /* Every figure of the sentence is on its line, with the waits that lie between it and the line's time. */
    const struct verdict_part *part = running_part_of(verdict, step);
    bool is_whole = part && part->scope == PART_WITH_CALLEES;
    double blocked_ns = is_whole ? step->total_blocked_ns : seen->blocked_ns;
    double preempted_ns = is_whole ? step->total_preempted_ns : seen->preempted_ns;
    if (part && !g_str_equal(number_duration(part->ns).text, number_duration(step->total_ns).text))
        g_string_append_printf(line, "  %s %s", number_duration(part->ns).text,
                               !is_whole                         ? "itself"
                               : part->cause == CAUSE_MORE_CALLS ? "for the calls"
                                                                 : "computing");
    if (blocked_ns >= least_ns)
        g_string_append_printf(
            line, "  %s %s", number_duration(blocked_ns).text,
            cause_name(CAUSE_BLOCKED, !step->depth && verdict->call->queued_ns > blocked_ns / 2));
    if (preempted_ns >= least_ns)
        g_string_append_printf(line, "  %s preempted", number_duration(preempted_ns).text);
    if (seen->calls > 1 && step->longest_ns >= (step->total_ns + step->total_preempted_ns) / 2)
        g_string_append_printf(line, "  one call took %s", number_duration(step->longest_ns).text);
    if ((double)seen->faults * 1e3 >= least_ns && seen->faults > 1)
        g_string_append_printf(line, "  %s faults", number_count(seen->faults).text);
}

static void write_outline(GString *out, const struct report *report, int indent,
                          const struct verdict *verdict)
{
    const struct screen *screen = &report->screen;
    g_autofree bool *shown = SCRATCH_NEW(bool, verdict->outline->len);
    if (choose_steps(verdict, report->limit == LIMIT_NONE, shown) < 2)
        return;
    g_autofree int *levels = SCRATCH_NEW(int, verdict->outline->len);
    bool has_usual = !isnan(verdict->p50_ns);
    style_line(out, screen, STYLE_FAINT, "%*s    time %s   calls%s", indent, "", has_usual ? " usually " : "",
               has_usual ? "  usually" : "");
    for (unsigned i = 0; i < verdict->outline->len; i++) {
        const struct step *step = verdict_step(verdict, i);
        levels[i] = i ? levels[step->parent] + shown[step->parent] : 0;
        if (!shown[i])
            continue;
        g_autoptr(GString) line = g_string_new(NULL);
        text_repeat(line, " ", indent);
        append_figures(line, verdict, step);
        g_string_append_printf(line, " %*s%s", MIN(levels[i], screen->width / 8), "",
                               shown[step->parent] ? "" : "… ");
        g_autofree char *name = name_shorten(step->path->function->symbol.name,
                                             CLAMP(screen->width - text_width(line->str), 8, NAME_WIDTH));
        g_string_append(line, name);
        append_notes(line, verdict, step);
        style_line(out, screen, verdict->has_culprit && i == verdict->culprit ? STYLE_NOTICE : STYLE_PLAIN,
                   "%s", line->str);
    }
    if (verdict->unitemised_ns >= SHARE * slow_call_ns(verdict->call)) {
        g_autoptr(GString) line = g_string_new(NULL);
        append_number(line, number_duration(verdict->unitemised_ns).text);
        style_line(out, screen, STYLE_FAINT, "%*s%s%*s(not itemised: any line may have more)", indent, "",
                   line->str, (has_usual ? 3 : 1) * (NUMBER_WIDTH + 1) + 2, "");
    }
}

void slow_text_details(GString *out, const struct report *report, int indent, const struct verdict *verdict)
{
    write_place(out, report, indent, verdict->call);
    if (verdict->around)
        write_around(out, &report->screen, indent, verdict->around);
    write_outline(out, report, indent, verdict);
}

GArray *slow_wait_rows(const GArray *waits)
{
    GArray *rows = rows_new();
    FOR_EACH_ROW (const struct wait, wait, waits) {
        struct row row = row_of_edge(wait->edge);
        row.idle_ns = wait->idle_ns;
        row.count = wait->count;
        g_array_append_val(rows, row);
    }
    return rows;
}

void slow_text_waits(GString *out, const struct report *report, const GArray *waits, unsigned most)
{
    static const struct shown_column shown[] = {{COLUMN_IDLE, 0},  {COLUMN_FUNCTION, 0}, {COLUMN_PARENT, 0},
                                                {COLUMN_WAITS, 1}, {COLUMN_THREADS, 1},  {COLUMN_SOURCE, 2},
                                                {COLUMN_END, 0}};
    g_autoptr(GArray) rows = slow_wait_rows(waits);
    struct report without_events = *report;
    without_events.view = &(struct view){0};
    table_write_aside(out, &without_events, "Idle, waiting for work", shown, rows, most);
}
