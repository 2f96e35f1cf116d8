/* Views and formats. A view turns the profile into rows and names their columns; a format writes any
 * view, or one in a shape of its own. A new view is a file and a line in views/view.c, and a new
 * format a file and a line in export/formats.c. */
#ifndef CYGPROF_VIEWS_VIEW_H
#define CYGPROF_VIEWS_VIEW_H

#include <stdio.h>

#include "symbolizer/columns/columns.h"
#include "symbolizer/query/query.h"

enum { LIMIT_DEFAULT = -1, LIMIT_NONE = 0 };

struct screen {
    int width, height;
    bool colour;
};

struct report {
    const struct profile *profile;
    const struct query *query;
    const struct view *view;
    enum column_id sort;
    int limit; /* by default, text fits the screen and the other formats have every row */
    struct screen screen;
};

/* A column of the text. On a narrow screen those of the highest `spare` go first. */
struct shown_column {
    enum column_id id;
    int spare;
};

/* Columns up to this `spare` stay even if names must be shortened for them. */
enum { SPARE_LAST_RESORT = 2 };

struct view {
    const char *name;
    const char *key; /* of its rows in JSON; NULL if that is the name */
    const char *caption;
    const char *empty;                /* in place of no rows; NULL to say that there are no calls */
    const enum column_id *fields;     /* of JSON and CSV; ends with COLUMN_END */
    const enum column_id *csv_fields; /* NULL if they are the fields */
    const enum column_id *sort_keys;  /* NULL if they are the fields */
    const struct shown_column *shown; /* ends with COLUMN_END */
    enum column_id default_sort;
    bool needs_paths, needs_samples;
    bool has_events; /* it gains the columns of the events that were counted */
    bool has_text_without_rows;
    bool ignores_tree; /* its figures are not of call paths, so --under and --hide cannot change them */
    const struct view *appendix; /* whose rows follow these in JSON; or NULL */

    /* Every chosen row, in order. */
    GArray *(*rows)(const struct report *report);

    /* The rest may be NULL. This keeps `count` rows, where the first are not the ones to keep. */
    void (*cut)(GArray *rows, unsigned count);
    /* Turns the rows that were kept into those of JSON and CSV. */
    GArray *(*expand)(const GArray *rows);
    /* The same for CSV alone, which has no lists. */
    GArray *(*flatten)(const GArray *rows);
    /* Writes the text between the heading and the notes, in about `lines` lines unless the report has
     * a limit. Leaves in `rows` those that it showed. */
    void (*text)(GString *out, const struct report *report, GArray *rows, int lines);
    /* Adds to a row's object the lists that no column can hold. */
    void (*add_to_json)(struct json_object *object, const struct row *row);
};

struct format {
    const char *name;
    void (*write)(FILE *out, const struct report *report);
    bool holds_warnings; /* where its reader cannot miss them; otherwise they go to stderr */
    const char *files;   /* globs of the names that -o takes to mean this format */
    bool is_binary;
    bool folds_plumbing; /* it is for people, and not for programs */
    bool needs_traces, needs_shares, needs_samples, needs_process_edges;

    /* A format with a shape of its own takes no other --view than this, and gets what this one needs:
     * with VIEW_TREE, the paths. NULL if it writes any view. These, the page and the exports, are
     * made to be shared, so they have no arguments unless the user asks. */
    const struct view *view;
    bool is_whole;               /* it takes no --sort or --limit */
    enum column_id default_sort; /* if not the view's */
};

extern const struct view VIEW_EDGES, VIEW_FUNCTIONS, VIEW_TREE, VIEW_CALLERS, VIEW_THREADS, VIEW_HISTOGRAM;
extern const struct view VIEW_SLOW, VIEW_TAIL, VIEW_WAITS, VIEW_TIMELINE, VIEW_TAGS, VIEW_SAMPLES,
    VIEW_FRAMES, VIEW_COUNTERS;

/* Ends with NULL, and opens with the default. */
extern const struct view *const VIEWS[];
extern const struct format FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON;

/* A NULL name gives the default. */
const struct view *view_find(const char *name, GError **error);
enum column_id view_find_sort(const struct view *view, const char *key, GError **error);

/* Keeps the report's limit of rows, or if it has none, `by_default` of them. */
void view_cut(const struct report *report, GArray *rows, unsigned by_default);

/* The same, for an export. Returns how many rows it left out. */
unsigned view_cut_and_warn(const struct report *report, GArray *rows, unsigned by_default);

/* Adds to the profile's warnings something that only this format loses. */
#define report_warn(report, ...) profile_warn((struct profile *)(report)->profile, __VA_ARGS__)

/* The view's fields, and those of the profile's events. It ends with COLUMN_END, and is the caller's. */
enum column_id *view_fields(const struct view *view, const struct profile *profile);

/* The rows of JSON and CSV. */
GArray *view_data_rows(const struct report *report);

/* One of them, as JSON has it. The result is the caller's. */
struct json_object *view_json_row(const struct view *view, const enum column_id *fields,
                                  const struct row *row);

/* The chosen edges, sorted, with their shares of all self time. */
GArray *view_edge_rows(const struct report *report);

/* The worst tails among them. */
GArray *view_tail_rows(const struct report *report);

/* The fields of the edges view. */
extern const enum column_id EDGE_FIELDS[];

#endif
