/* Lays rows out as text in the screen's width. Numbers are never cut: spare columns go first, and then
 * the names share what is left. */
#ifndef CYGPROF_VIEWS_TABLE_H
#define CYGPROF_VIEWS_TABLE_H

#include "symbolizer/views/view.h"

/* Sections of one table line up, so they have the same number of columns and the same `spare`s. */
struct table_section {
    const char *caption; /* on a line before it, after a blank one; or NULL */
    const struct shown_column *columns;
    const struct row *rows;
    unsigned count;
    bool two_lines; /* the parent and the source go on a line of their own; the same in all sections */
};

/* Sections with no rows are left out. The column that the report is sorted by is always shown. */
void table_write(GString *out, const struct report *report, const struct table_section *sections,
                 size_t count);

/* The first `count` of some other rows than the view's, which keep their order whatever the report's. */
void table_write_aside(GString *out, const struct report *report, const char *caption,
                       const struct shown_column *columns, const GArray *rows, unsigned count);

/* Whether one line a row would leave too little of the names of these edges to read. */
bool table_is_cramped(const struct report *report, const struct table_section *section);

/* Rows of the report's view, cut to fit `lines`: the text of a view that has no other. */
void table_write_view(GString *out, const struct report *report, GArray *rows, int lines);

/* However little room is left, a table has this many rows. */
enum { TABLE_LEAST_ROWS = 5 };

#endif
