/* The outline of every text report: what ran, the view, the notes, and what was cut. */
#include <string.h>

#include "symbolizer/base/numbers.h"
#include "symbolizer/base/text.h"
#include "symbolizer/views/sections.h"
#include "symbolizer/views/style.h"
#include "symbolizer/views/table.h"

enum { NOTES_SHOWN = 6, AIRY_HEIGHT = 30 };

static void append_states(GString *facts, const GPtrArray *processes)
{
    static const char *const words[] = {
        [RECORD_EXITED] = "exited", [RECORD_RUNNING] = "running", [RECORD_CUT_SHORT] = "cut short"};
    unsigned counts[G_N_ELEMENTS(words)] = {0};
    FOR_EACH (const struct process, process, processes)
        counts[process->state]++;
    for (size_t state = 0; state < G_N_ELEMENTS(words); state++) {
        if (counts[state] && processes->len == 1)
            g_string_append_printf(facts, "%s, ", words[state]);
        else if (counts[state] && counts[state] == processes->len)
            g_string_append_printf(facts, "%u processes %s, ", counts[state], words[state]);
        else if (counts[state])
            g_string_append_printf(facts, "%u %s, ", counts[state], words[state]);
    }
}

static char *first_command(const struct process *first)
{
    if (!first || !first->command[0])
        return g_strdup("cygprof");
    g_autofree char *arguments = g_strjoinv(" ", first->command + 1);
    return g_strconcat(first->name, *arguments ? " " : "", arguments, NULL);
}

static void write_heading(GString *out, const struct report *report)
{
    const struct profile *profile = report->profile;
    uint64_t threads = profile_thread_count(profile), calls = profile_calls(profile);
    g_autoptr(GString) facts = g_string_new(": ");
    append_states(facts, profile->processes);
    g_string_append_printf(facts, "%s, %s thread%s, %s %scall%s",
                           number_duration(profile_wall_ns(profile)).text, number_count(threads).text,
                           number_plural(threads), number_count(calls).text,
                           profile_has_estimates(profile) ? "timed " : "", number_plural(calls));

    int width = report->screen.width;
    g_autofree char *whole = first_command(profile_first_process(profile));
    g_autofree char *command = text_cut_end(whole, MAX(width - text_width(facts->str), width / 4));
    g_autofree char *rest = text_cut_end(facts->str, width - text_width(command));
    style_append(out, &report->screen, STYLE_STRONG, command);
    g_string_append_printf(out, "%s\n", rest);
}

static void write_caption(GString *out, const struct report *report)
{
    const struct column *sort = column_get(report->sort);
    g_autoptr(GString) caption = g_string_new(report->view->caption);
    g_string_append_printf(caption, ", by %s%s", sort->title,
                           report->sort == COLUMN_SELF || report->sort == COLUMN_TOTAL ||
                                   report->sort == COLUMN_WAITED || report->sort == COLUMN_EXCESS
                               ? " time"
                               : "");
    if (report->query->under && !report->view->ignores_tree)
        g_string_append_printf(caption, ", under %s", report->query->under->typed);
    if (report->query->hide && !report->view->ignores_tree)
        g_string_append_printf(caption, ", hiding %s", report->query->hide->typed);
    g_autofree char *snapshot =
        report->query->since ? text_clean(text_base_name(report->query->since)) : NULL;
    if (snapshot)
        g_string_append_printf(caption, ", since %s", snapshot);
    style_line(out, &report->screen, STYLE_STRONG, "%s", caption->str);
}

static void write_note(GString *out, const struct screen *screen, const char *note)
{
    static const char label[] = "Note: ";
    int width = screen->width - (int)strlen(label);
    g_auto(GStrv) lines = text_wrap(note, width);
    style_append(out, screen, STYLE_NOTICE, label);
    for (char **line = lines; *line; line++) {
        g_autofree char *fitting = text_cut_middle(*line, width);
        g_string_append_printf(out, "%*s%s\n", line == lines ? 0 : (int)strlen(label), "", fitting);
    }
}

static void write_notes(GString *out, const struct report *report)
{
    const GPtrArray *warnings = report->profile->warnings;
    unsigned shown = report->limit == LIMIT_NONE ? warnings->len : MIN(warnings->len, NOTES_SHOWN);
    /* A budget that was not held has been told first. */
    for (unsigned i = cost_breaks_budget(&report->profile->cost); i < shown; i++)
        write_note(out, &report->screen, warnings->pdata[i]);
    if (shown < warnings->len)
        style_line(out, &report->screen, STYLE_NOTICE, "%u more notes: --limit 0 shows them.",
                   warnings->len - shown);
}

static void write_pauses(GString *out, const struct report *report, const GArray *rows)
{
    g_autofree char *note = pauses_note(report->profile, report->view, rows);
    if (note)
        write_note(out, &report->screen, note);
}

static void write_text(FILE *file, const struct report *report)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GString) notes = g_string_new(NULL), frames = g_string_new(NULL);
    const char *air = report->screen.height >= AIRY_HEIGHT ? "\n" : "";
    if (cost_breaks_budget(&report->profile->cost))
        style_paragraph(out, &report->screen, STYLE_NOTICE, "", report->profile->warnings->pdata[0]);
    write_heading(out, report);
    g_string_append(out, air);
    marks_explain(notes, report);
    write_notes(notes, report);

    g_autoptr(GArray) rows = report->view->rows(report);
    unsigned all = rows->len;
    /* For now this only takes the room: it depends on which rows turn out to fit. */
    size_t notes_bytes = notes->len;
    write_pauses(notes, report, rows);
    if (report->view == &VIEW_EDGES)
        frames_write_summary(frames, report);
    if (all && frames->len)
        g_string_prepend_c(frames, '\n');
    if (all && report->view == &VIEW_EDGES)
        tail_write_summary(out, report);
    if (all || report->view->has_text_without_rows) {
        write_caption(out, report);
        /* The last line and the shell's prompt take two more. */
        int lines =
            report->screen.height - text_count_lines(out) - text_count_lines(notes) - (int)strlen(air) - 2;
        (report->view->text ? report->view->text : table_write_view)(out, report, rows,
                                                                     lines - text_count_lines(frames));
    } else if (!frames->len) {
        style_line(out, &report->screen, STYLE_PLAIN, "%s",
                   report->view->empty ? report->view->empty : "No calls to show.");
    }
    write_pauses(g_string_truncate(notes, notes_bytes), report, rows);
    g_string_append(out, frames->str);
    if (notes->len || rows->len < all)
        g_string_append_printf(out, "%s%s", air, notes->str);
    if (rows->len < all)
        style_line(out, &report->screen, STYLE_FAINT,
                   "Showing %s of %s. --limit 0 shows all; --help has other views and filters.",
                   number_count(rows->len).text, number_count(all).text);
    (void)fputs(out->str, file);
}

const struct format FORMAT_TEXT = {
    .name = "text", .files = "*.txt", .write = write_text, .holds_warnings = true, .folds_plumbing = true};
