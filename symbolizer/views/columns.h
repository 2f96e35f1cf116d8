/* Rows and columns. A row only points at parts of the profile; a column says how to get one value from
 * it. So a column has one name and one meaning in every view and format. */
#ifndef CYGPROF_VIEWS_COLUMNS_H
#define CYGPROF_VIEWS_COLUMNS_H

#include "symbolizer/model/profile.h"
#include "symbolizer/model/samples.h"

/* Each pointer may be NULL; the columns that need it are then null. */
struct row {
    const struct function *function, *parent;
    const struct figures *figures;
    const struct edge *edge;
    const struct path *path;
    const struct thread *thread;
    const struct verdict *verdict;
    const struct series *series;
    const struct frame_set *frame_set;
    const struct gpu_zone *gpu_zone;
    unsigned depth;
    bool about_parent; /* in text, it is named after its parent */
    double share;      /* of the whole that the view describes */
    double excess_ns, idle_ns;
    double low_ns, high_ns;
    uint64_t count;
    struct sample sample; /* it has some cpu_ns in a row of samples */
};

enum column_id {
    COLUMN_END,
    COLUMN_ID,
    COLUMN_NAME,
    COLUMN_SIGNATURE,
    COLUMN_FILE,
    COLUMN_LINE,
    COLUMN_MODULE,
    COLUMN_CATEGORY,
    COLUMN_RETIRED,
    COLUMN_FUNCTION,
    COLUMN_FUNCTION_ID,
    COLUMN_PARENT,
    COLUMN_PARENT_ID,

    COLUMN_CALLS,
    COLUMN_OPEN_CALLS,
    COLUMN_TOTAL,
    COLUMN_SELF,
    COLUMN_OVERHEAD,
    COLUMN_OFF_CPU,
    COLUMN_MEAN,
    COLUMN_STDDEV,
    COLUMN_MIN,
    COLUMN_P50,
    COLUMN_P90,
    COLUMN_P99,
    COLUMN_P999,
    COLUMN_MAX,
    COLUMN_PARTIAL,

    COLUMN_THREADS,
    COLUMN_THREAD_MEAN,
    COLUMN_THREAD_STDDEV,
    COLUMN_THREAD_MAX,

    COLUMN_RANKS,
    COLUMN_RANK_MEAN,
    COLUMN_RANK_STDDEV,
    COLUMN_RANK_MAX,
    COLUMN_SLOWEST_RANK,

    COLUMN_NODE,
    COLUMN_PARENT_NODE,
    COLUMN_DEPTH,
    COLUMN_FOLDED,
    COLUMN_CUT,
    COLUMN_ADOPTED,
    COLUMN_UNSPLIT,

    COLUMN_PID,
    COLUMN_PROCESS,
    COLUMN_TID,
    COLUMN_THREAD,
    COLUMN_TENANTS,
    COLUMN_BUSIEST,
    COLUMN_STACK,

    COLUMN_START,
    COLUMN_DURATION,
    COLUMN_CULPRIT,
    COLUMN_CAUSE,
    COLUMN_BLOCKED,
    COLUMN_PREEMPTED,
    COLUMN_FAULTS,
    COLUMN_SUMMARY,
    COLUMN_IDLE,
    COLUMN_WAITS,
    COLUMN_COUNTER,
    COLUMN_VALUES,
    COLUMN_LAST_VALUE,
    COLUMN_MIN_VALUE,
    COLUMN_MAX_VALUE,
    COLUMN_MEAN_VALUE,
    COLUMN_ROLLING_MEAN,
    COLUMN_IGNORED,

    COLUMN_FRAMES,
    COLUMN_WORST_FRAME,
    COLUMN_CPU_P50,
    COLUMN_CPU_P99,
    COLUMN_GPU_P50,
    COLUMN_GPU_P99,
    COLUMN_BLOCKED_P50,
    COLUMN_BOUND,
    COLUMN_GPU_ZONE,
    COLUMN_VERTICES,
    COLUMN_PRIMITIVES,
    COLUMN_FRAGMENTS,

    COLUMN_LOW,
    COLUMN_HIGH,
    COLUMN_COUNT,

    COLUMN_NATIVE,
    COLUMN_NATIVE_MODULE,
    COLUMN_NATIVE_FILE,
    COLUMN_NATIVE_LINE,
    COLUMN_NATIVE_SOURCE,
    COLUMN_SAMPLES,
    COLUMN_CPU,

    /* Each event's total, then its self part. */
    COLUMN_FIRST_EVENT,
    COLUMN_LAST_EVENT = COLUMN_FIRST_EVENT + 2 * DUMP_EVENT_KINDS - 1,

    /* For text alone. */
    COLUMN_CPU_SHARE,
    COLUMN_SELF_SHARE,
    COLUMN_TOTAL_SHARE,
    COLUMN_EXCESS_SHARE,
    COLUMN_EXCESS,
    COLUMN_SOURCE,
    COLUMN_LAST = COLUMN_SOURCE,
};

#define COLUMNS_OF_CALLS COLUMN_CALLS, COLUMN_OPEN_CALLS, COLUMN_TOTAL, COLUMN_SELF
#define COLUMNS_OF_DISTRIBUTION                                                                              \
    COLUMN_MEAN, COLUMN_STDDEV, COLUMN_MIN, COLUMN_P50, COLUMN_P90, COLUMN_P99, COLUMN_P999, COLUMN_MAX
#define COLUMNS_OF_THREADS COLUMN_THREADS, COLUMN_THREAD_MEAN, COLUMN_THREAD_STDDEV, COLUMN_THREAD_MAX
#define COLUMNS_OF_RANKS                                                                                     \
    COLUMN_RANKS, COLUMN_RANK_MEAN, COLUMN_RANK_STDDEV, COLUMN_RANK_MAX, COLUMN_SLOWEST_RANK
#define COLUMNS_OF_EDGE COLUMN_FUNCTION, COLUMN_FUNCTION_ID, COLUMN_PARENT, COLUMN_PARENT_ID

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
    const char *title; /* in text; NULL if it is the key */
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
void cell_clear(struct cell *cell);

/* Text and identifiers rise, amounts fall, nulls come last, and ties keep their order. */
void rows_sort(GArray *rows, enum column_id id);

static inline GArray *rows_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct row));
}

static inline struct row *rows_at(const GArray *rows, unsigned index)
{
    return &g_array_index(rows, struct row, index);
}

#endif
