/* One process in nanoseconds, or a pool of several. Raw and merged dumps both become recordings, and all that
 * follows takes those: the filters and the profile, --since, and merge. Every GArray frees its rows. */
#ifndef CYGPROF_ANALYSIS_RECORDING_H
#define CYGPROF_ANALYSIS_RECORDING_H

#include "symbolizer/analysis/calltree.h"
#include "symbolizer/analysis/doubts.h"
#include "symbolizer/analysis/query.h"

/* Where recordings get their functions. Those that share one can be added and subtracted. */
struct catalog {
    struct profile *profile;
    struct symbols *symbols;
    const struct query *query;
    GPtrArray *sample_notes; /* for a merged dump, which keeps them apart; else NULL */
};

/* A warning that is given once, however many dumps call for it. */
void catalog_note(const struct catalog *catalog, const char *note);
/* The same, for reports that show samples. */
void catalog_note_of_samples(const struct catalog *catalog, const char *note);

/* The processes that one warning is about. */
struct mention {
    uint64_t count;
    char *name; /* of the first; the holder's */
    uint32_t pid;
};

void mention_add(struct mention *mention, const struct process *process);
void mention_warn(struct profile *profile, const struct mention *mention, const char *what);

enum pooling { POOLING_NONE, POOLING_BY_THREAD_NAME, POOLING_BY_PROGRAM };

/* One edge's totals over several threads, or over several ranks. */
struct spread {
    struct function *caller, *function;
    uint64_t calls;
    struct moments totals;
    int rank; /* that has the greatest */
};

struct retirement {
    struct function *function;
    bool retired, has_gaps;
};

struct recorded_thread {
    uint32_t number; /* the same in every reading of its dump */
    uint32_t tid, tenants;
    char *name;
    bool has_ended, has_mixed_names, spread_unknown;
    GArray *tree;    /* NULL until recording_build_tree() */
    GArray *spreads; /* over the tenants that have left */
};

struct recording {
    char *name, *file_name; /* what the program was started as, and its file's name or NULL */
    GArray *processes;      /* struct process; one unless it is a pool */
    uint64_t unlisted;      /* more that the pool holds */
    enum pooling pooling;
    struct cost cost;
    struct doubts doubts;
    GArray *counters; /* struct series */
    GArray *retirements;
    GArray *threads;
    GArray *ranks; /* of a pool: struct spread */

    /* Of one process, to compare two readings of its dump. */
    double tick_ns;
    uint32_t clears;
    uint64_t last_hook_ticks;

    /* Of a raw dump, which is read a thread at a time. */
    const struct records *records;
    struct function **functions;    /* the catalog's for each of the dump's */
    struct symbols *sample_symbols; /* NULL unless samples are wanted */
    struct records *own_records;
    struct image *own_image;
};

/* An array of zeroed rows that `clear`, which may be NULL, frees. */
GArray *recording_rows(size_t row_bytes, GDestroyNotify clear);
#define RECORDING_ROWS(type, clear) recording_rows(sizeof(struct type), clear)

/* Each takes a zeroed one too. */
void recording_clear(void *recording);
void recorded_thread_clear(void *thread);

/* Reads only what tells which process it is. `records` must outlive the result, or recording_detach(). */
struct recording recording_of(const struct records *records);

/* Each does nothing if it has been done, or if the recording comes from a merged dump. */
void recording_find_threads(struct recording *recording, const struct catalog *catalog);
void recording_build_tree(const struct recording *recording, struct recorded_thread *thread);
/* Reads all the rest, and lets go of the dump. */
void recording_detach(struct recording *recording, const struct catalog *catalog);

static inline bool recording_is_live(const struct recording *recording)
{
    return recording->records && recording->records->image->running;
}

static inline bool recording_is_traced(const struct recording *recording)
{
    return recording->records && (recording->records->header->flags & DUMP_HEADER_TRACED);
}

static inline struct process *recording_process(const struct recording *recording, unsigned index)
{
    return &g_array_index(recording->processes, struct process, index);
}

static inline struct recorded_thread *recording_thread(const struct recording *recording, unsigned index)
{
    return &g_array_index(recording->threads, struct recorded_thread, index);
}

static inline struct recording *recordings_at(const GArray *recordings, unsigned index)
{
    return &g_array_index(recordings, struct recording, index);
}

#endif
