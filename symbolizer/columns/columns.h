/* Rows and columns. A row only points at parts of the profile; a column says how to get one value from
 * it. So a column has one name and one meaning in every view and format. */
#ifndef CYGPROF_COLUMNS_COLUMNS_H
#define CYGPROF_COLUMNS_COLUMNS_H

#include "symbolizer/base/json.h"
#include "symbolizer/columns/column_list.h"
#include "symbolizer/model/profile.h"
#include "symbolizer/model/samples.h"

/* Each pointer may be NULL; the columns that need it are then null. */
struct row {
    const struct function *function, *parent, *under;
    const struct figures *figures;
    const struct edge *edge;
    const struct process_edge *process_edge;
    const struct node *path;
    const struct thread *thread;
    const struct verdict *verdict;
    const struct series *series;
    const struct frame_set *frame_set;
    const struct gpu_zone *gpu_zone;
    const struct waited *waited;
    const struct makeup *makeup;
    const struct makeup_part *part;
    const struct window *window;
    const struct tagged *tagged;
    unsigned depth;
    bool about_parent; /* in text, it is named after its parent */
    double share;      /* of the whole that the view describes */
    double excess_ns, idle_ns;
    double low_ns, high_ns;
    uint64_t count;
    struct sample sample; /* it has some cpu_ns in a row of samples */
};

#define COLUMN_ENUMERATOR(id, ...) COLUMN_##id,

enum column_id {
    COLUMN_END,
    COLUMNS(COLUMN_ENUMERATOR, COLUMN_ENUMERATOR)
    /* Each perf event's total, then its self part. */
    COLUMN_FIRST_EVENT,
    COLUMN_LAST_EVENT = COLUMN_FIRST_EVENT + 2 * DUMP_EVENT_KINDS - 1,
};

enum cell_kind {
    CELL_TEXT,
    CELL_NAME,
    CELL_LABEL,
    CELL_COUNT,
    CELL_DURATION,
    CELL_FLAG,
    CELL_SHARE,
    CELL_REAL
};

struct column {
    const char *key;   /* in JSON and CSV, and for --sort */
    const char *title; /* in text */
    enum cell_kind kind;
    unsigned per_mille; /* for a percentile */
};

struct cell {
    bool known;
    const char *text; /* of CELL_TEXT and CELL_NAME; it lasts as long as the cell */
    uint64_t number;  /* of the others; a share is in millionths */
    double real;      /* of CELL_REAL */
    char *owned;
};

const struct column *column_get(enum column_id id);

/* Finds `key`, with or without its `_ns`, in a list that ends with COLUMN_END. */
enum column_id column_find(const enum column_id *among, const char *key, GError **error);

/* By its key, or by perf's name; COLUMN_END if it is no event's. */
enum column_id column_of_event(const char *key);

static inline enum dump_event column_event(enum column_id id)
{
    return (enum dump_event)((id - COLUMN_FIRST_EVENT) / 2);
}

static inline bool column_is_self_event(enum column_id id)
{
    return (id - COLUMN_FIRST_EVENT) % 2;
}

struct cell cell_get(const struct row *row, enum column_id id);
/* The same for people, to whom a percentile of too few calls is not shown, and whose count of calls has the
 * estimated ones in it. */
struct cell cell_shown(const struct row *row, enum column_id id);
/* What goes before that: "≈" for an estimate, "≥" for a count that lacks calls which samples saw, or "". */
const char *cell_mark(const struct row *row, enum column_id id);
void cell_clear(struct cell *cell);
json_object *cell_json(const struct cell *cell, enum column_id id);

/* Text and identifiers rise, amounts fall, cells that are not shown come last, and ties keep their order. */
void rows_sort(GArray *rows, enum column_id id);

static inline GArray *rows_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct row));
}

static inline struct row *rows_at(const GArray *rows, unsigned index)
{
    return &g_array_index(rows, struct row, index);
}

static inline struct row row_of_function(const struct function *function)
{
    return (struct row){.function = function, .figures = &function->figures};
}

static inline struct row row_of_edge(const struct edge *edge)
{
    return (struct row){
        .function = edge->function, .parent = edge->parent, .figures = &edge->figures, .edge = edge};
}

static inline void rows_add(GArray *rows, struct row row)
{
    g_array_append_val(rows, row);
}

#endif
