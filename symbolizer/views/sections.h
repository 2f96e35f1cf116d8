/* The sections and notes that a report has around its rows. Several views share each, and the page some. */
#ifndef CYGPROF_VIEWS_SECTIONS_H
#define CYGPROF_VIEWS_SECTIONS_H

#include "symbolizer/explain/incidents.h"
#include "symbolizer/views/view.h"

/* marks.c. What follows the row's name: " †" if it is retired, " *" if it is mostly hooks, or "". */
const char *marks_of(const struct row *row);
/* The run's slowdown, the meaning of the marks, and the one thing to do about them. */
void marks_explain(GString *out, const struct report *report);

/* pauses.c. A note, if the pauses could raise a percentile that the view shows for these rows by a tenth;
 * else NULL. The result is the caller's. */
char *pauses_note(const struct profile *profile, const struct view *view, const GArray *rows);
/* Their count, sum and longest; or null for NULL. */
json_object *pauses_json(const struct figures *pauses);

/* stacks.c. The open calls: a blank line, a caption and at most `lines` more; nothing if no call is open.
 * Threads with the same stack share a line. Those of a process that was cut short get a second, with their
 * last calls. */
void stacks_write(GString *out, const struct report *report, int lines);

/* ranks.c. Compares MPI ranks, and writes nothing for fewer than two ranks. `most` is a number of rows. */
void ranks_write(GString *out, const struct report *report, int most);

/* adopted.c. How adopted work is spread over threads. Both take the tree's rows. */
int adopted_lines(const GArray *rows);
void adopted_write(GString *out, const struct report *report, const GArray *rows);

/* slow_text.c. A slow call's sentence, wrapped, after a label such as "1. ". */
void slow_text_sentence(GString *out, const struct screen *screen, const char *label,
                        const struct verdict *verdict);
/* When and where it ran, and its outline beside a typical call. */
void slow_text_details(GString *out, const struct report *report, int indent, const struct verdict *verdict);
/* A section with the first `most` of the waits. */
void slow_text_waits(GString *out, const struct report *report, const GArray *waits, unsigned most);
/* The caller's. */
GArray *slow_wait_rows(const GArray *waits);

/* tail.c. For the summary of a run: what its worst tails are made of, with a blank line after; or nothing. */
void tail_write_summary(GString *out, const struct report *report);

/* waits.c. A section with the first `most` of the waits that are not idle, if they matter beside `all_ns`. */
void waits_write_summary(GString *out, const struct report *report, double all_ns, unsigned most);

/* frames_text.c. The frames view's `text`. */
void frames_write_text(GString *out, const struct report *report, GArray *rows, int lines);
/* What bounds these frames, and which GPU zone costs most, in sentences. The result is the caller's. */
char *frames_bound_words(const struct frame_set *set);
/* For the summary of a run: a few lines that point to this view, or nothing if it would be empty. */
void frames_write_summary(GString *out, const struct report *report);

#endif
