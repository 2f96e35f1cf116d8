/* What the page knows of a profile. A list that is too long keeps its rows with the most time. */
#ifndef CYGPROF_EXPORT_HTML_DATA_H
#define CYGPROF_EXPORT_HTML_DATA_H

#include "symbolizer/export/html_writer.h"

/* The edges, tails, paths, threads and counters. */
void html_write_rows(struct html_writer *writer);
/* Takes `rows`. */
typedef json_object *html_row_maker(struct html_writer *writer, const struct row *row);
void html_write_list(struct html_writer *writer, const char *list, GArray *rows, html_row_maker *of_row);
/* As many of a view's rows as the list may keep. */
GArray *html_view_rows(struct html_writer *writer, const char *list, const struct view *view);
#define html_write_view(writer, list, view, of_row)                                                          \
    html_write_list(writer, list, html_view_rows(writer, list, view), of_row)
/* The row's cells, and its histogram. */
json_object *html_shape(struct html_writer *writer, const struct row *row, const enum column_id *fields);
/* For each bin that has calls: how far it lies beyond the one before, and its calls. */
json_object *html_histogram(const struct figures *figures);
/* The page marks single figures as the text does. Most rows have no mark. */
void html_put_marks(json_object *object, const struct figures *figures);

/* What the tails are made of, the waits that held work up, and the timelines. */
void html_write_tails(struct html_writer *writer);
/* NULL for a wait with no name. */
json_object *html_wait_subject(struct html_writer *writer, const struct wait_subject *subject);

/* The slow calls and the idle waits. */
void html_write_slow(struct html_writer *writer);
json_object *html_verdict(struct html_writer *writer, const struct verdict *verdict, const char *kind);

/* Each name's frames, and the GPU zones. */
void html_write_frames(struct html_writer *writer);

/* After all other lists, as it adds the functions that they refer to. */
void html_write_functions(struct html_writer *writer);

/* What ran, what it cost, and its notes. */
json_object *html_run(struct html_writer *writer);

#endif
