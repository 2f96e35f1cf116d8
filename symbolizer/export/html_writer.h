/* Writes the page's data: a JSON object of lists, each its keys and then an array of values for each row.
 * page/base/profile.js describes the fields. The two are always built together, so none of it is promised. */
#ifndef CYGPROF_EXPORT_HTML_WRITER_H
#define CYGPROF_EXPORT_HTML_WRITER_H

#include <json.h>

#include "symbolizer/explain/incidents.h"
#include "symbolizer/explain/roles.h"
#include "symbolizer/views/view.h"

enum { HTML_TEXT_LENGTH = 2000 };

#define COLUMNS_OF_LINK COLUMN_FUNCTION_ID, COLUMN_PARENT_ID

struct html_writer {
    const struct report *report;
    struct incidents *slow;
    struct role *roles;
    double self_ns, work_ns; /* all the time; and that less the idle waits */

    unsigned most;    /* the rows that a list may keep */
    unsigned longest; /* and the most that any has kept */
    GString *json;
    json_object *left_out;
    bool *named; /* by function: some row refers to it */
    bool list_has_keys;
};

void html_begin(struct html_writer *writer, const struct report *report, unsigned most);
/* Takes `run`. Leaves only `json`, which is the caller's, and `longest`. */
void html_end(struct html_writer *writer, json_object *run);

/* How many of a list's `all` rows to keep. The page is told of the rest. */
unsigned html_keep(struct html_writer *writer, const char *list, unsigned all);
unsigned html_keep_few(struct html_writer *writer, const char *list, unsigned all, unsigned most);

void html_list_begin(struct html_writer *writer, const char *list);
/* Takes `row`, which must have the same keys as the list's others, in the same order. */
void html_list_add(struct html_writer *writer, json_object *row);
void html_list_end(struct html_writer *writer);

/* An object with the row's cells. A percentile with too few calls behind it is null. */
json_object *html_cells(struct html_writer *writer, const struct row *row, const enum column_id *fields);

/* As in base/json.h, but cut to HTML_TEXT_LENGTH. */
void html_put_text(json_object *object, const char *key, const char *text);
json_object *html_text(const char *text);

/* An object that names the function, or NULL. */
json_object *html_link(struct html_writer *writer, const struct function *function);

#endif
